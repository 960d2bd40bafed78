/* The tree of entities, whatever their kinds. */
#include "engine/internal.h"

#include <stdlib.h>

const char *entity_uuid(const struct entity *entity)
{
    return entity->uuid != NULL ? entity->uuid : "";
}

const char *entity_profile(const struct entity *entity)
{
    return entity->profile != NULL ? entity->profile : "";
}

const struct entity *entity_owner(const struct entity *entity, const struct field *field)
{
    while (!entity_kind_is_within(field->entity, entity->ref.kind))
        entity = entity->parent;
    return entity;
}

const struct entity *entity_next_within(const struct entity *top, const struct entity *previous)
{
    if (previous->first_child != NULL)
        return previous->first_child;
    while (previous != top && previous->next_sibling == NULL)
        previous = previous->parent;
    return previous != top ? previous->next_sibling : NULL;
}

const struct entity *engine_next_entity(const struct engine *engine, const struct entity *previous)
{
    const struct gpu *gpu = previous != NULL ? gpu_physical(previous->gpu) : NULL;
    const struct entity *part = gpu != NULL ? entity_next_within(&gpu->entity, previous) : NULL;

    if (part != NULL)
        return part;
    gpu = engine_next_gpu(engine, gpu);
    return gpu != NULL ? &gpu->entity : NULL;
}

const struct entity *engine_entity(const struct engine *engine, struct entity_ref ref)
{
    if (ref.kind == ENTITY_GPU)
        return engine_gpu(engine, ref.id) != NULL ? &engine_gpu(engine, ref.id)->entity : NULL;
    FOR_EACH_ENTITY_OF(entity, engine) {
        if (entity_ref_equal(entity->ref, ref))
            return entity;
    }
    return NULL;
}

static void list_children(struct entity *parent)
{
    const struct entity_source *sources = parent->gpu->engine->entity_sources;

    for (enum entity_kind kind = 0; kind < ENTITY_KIND_COUNT; kind++) {
        if (sources[kind].list != NULL && entity_kind_row(kind)->parent == parent->ref.kind)
            sources[kind].list(parent);
    }
}

void entity_add(struct entity *parent, struct entity entity)
{
    struct entity **place = &parent->first_child;

    while (*place != NULL)
        place = &(*place)->next_sibling;
    *place = entity.gpu != NULL ? &entity.gpu->entity : xcalloc(1, sizeof(entity));
    entity.parent = parent;
    if (entity.gpu == NULL)
        entity.gpu = parent->gpu;
    **place = entity;
    list_children(*place);
}

void entities_clear(struct gpu *gpu)
{
    while (gpu->entity.first_child != NULL) {
        struct entity **place = &gpu->entity.first_child;
        while ((*place)->first_child != NULL)
            place = &(*place)->first_child;
        struct entity *leaf = *place;
        *place = leaf->next_sibling;
        if (leaf != &leaf->gpu->entity)
            free(leaf);
    }
}

void entities_renew(struct gpu *gpu)
{
    struct watch *watch;

    entities_clear(gpu);
    list_children(&gpu->entity);
    LIST_FOREACH(watch, &gpu->engine->watches, siblings)
        watch_cover(watch, gpu);
    gpu->engine->generation++;
}
