#include "engine/entity_sources.h"

#include "engine/engine.h"

#include <stdio.h>
#include <string.h>

/* DCGM gives each GPU as many ids of a kind as it can hold instances. */
static unsigned first_mig_id(const struct gpu *gpu)
{
    return gpu->id * gpu->instance_capacity;
}

static void list_gpu_instances(struct entity *parent)
{
    const struct gpu *gpu = parent->gpu;

    for (unsigned i = 0; i < gpu->instance_count; i++) {
        const struct instance *facts = &gpu->instances[i]->monitor.identity.instance;
        entity_add(parent, (struct entity){.ref = {ENTITY_GPU_INSTANCE, first_mig_id(gpu) + i},
                                           .number = facts->id,
                                           .gpu = gpu->instances[i],
                                           .uuid = facts->uuid,
                                           .profile = facts->profile});
    }
}

static void list_compute_instances(struct entity *parent)
{
    const struct gpu *gpu = parent->parent->gpu;
    const struct compute_instances *all = &gpu->compute_instances;
    unsigned id = first_mig_id(gpu);

    for (const struct entity *before = gpu->entity.first_child; before != parent;
         before = before->next_sibling) {
        FOR_EACH_CHILD(child, before)
            id += child->ref.kind == ENTITY_COMPUTE_INSTANCE;
    }
    for (const struct compute_instance *at = all->items; at < all->items + all->count; at++) {
        if (at->instance_id == parent->number)
            entity_add(parent, (struct entity){.ref = {ENTITY_COMPUTE_INSTANCE, id++},
                                               .number = at->id,
                                               .uuid = at->uuid,
                                               .profile = at->profile});
    }
}

/* A GPU instance is read through its first compute instance, whose name ends in its profile. */
static void rename_for(const struct entity *entity, const struct field *field, struct value *value)
{
    const char *space = strrchr(value->text, ' ');
    size_t kept = space != NULL ? (size_t)(space + 1 - value->text) : 0;

    if (field->nvml.call == CALL_NAME)
        text_copy(value->text + kept, sizeof(value->text) - kept, entity->profile);
    else
        TEXT_COPY(value->text, entity->uuid);
}

static struct reading read_compute_instance(const struct entity *entity, const struct view *view,
                                            const struct field *field)
{
    struct reading reading = view_read(view, field);

    /* The profile of one that takes only some of the SMs has a prefix, such as "1c.". */
    if (field->type != TYPE_TEXT && strcmp(entity->profile, entity->parent->profile) != 0)
        return reading_absent(reason_of_cause(
            CAUSE_WHOLE_ONLY, "only the whole GPU instance is measured, and this is a part of it"));
    if (field->type == TYPE_TEXT && reading.status == STATUS_OK)
        rename_for(entity, field, &reading.value);
    return reading;
}

/* A link stays once it has been up, since its state and its errors matter most when it is down. */
static void list_links(struct entity *parent)
{
    for (unsigned link = 0; link < MAX_LINKS; link++) {
        if (parent->gpu->monitor.links_seen >> link & 1)
            entity_add(parent, (struct entity){.ref = entity_ref_of_link(parent->ref.id, link),
                                               .number = link});
    }
}

static struct reading read_link(const struct entity *entity, const struct view *view,
                                const struct field *field)
{
    return view_read_link(view, field, entity->number);
}

static size_t link_inputs(struct entity_ref ref, const struct field *field,
                          const struct field *out[ENTITY_MAX_INPUTS])
{
    size_t count = 0;

    for (unsigned link = 0; field->entity == ENTITY_LINK && link < MAX_LINKS; link++) {
        if (ref.id == ENTITY_EVERY || entity_link_number(ref) == link)
            out[count++] = field_of_link(field, link);
    }
    return count;
}

const struct entity_source entity_sources[ENTITY_KIND_COUNT] = {
    [ENTITY_GPU_INSTANCE] = {.list = list_gpu_instances, .needs_layout = true},
    [ENTITY_COMPUTE_INSTANCE] = {.list = list_compute_instances,
                                 .needs_layout = true,
                                 .read = read_compute_instance},
    [ENTITY_LINK] = {.list = list_links, .read = read_link, .inputs = link_inputs},
};
