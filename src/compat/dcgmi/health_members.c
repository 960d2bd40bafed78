#include "compat/dcgmi/health_members.h"

#include "compat/dcgmi/groups.h"
#include "compat/dcgmi/readings.h"
#include "compat/dcgmi/remote.h"
#include "model/fields/field.h"
#include "outputs/status/health_text.h"
#include "services/health/report.h"

#include <string.h>

struct member_search {
    struct arena *arena;
    const struct doc_health *health;
    listed_entities layout;               /* only if a compute instance is wanted */
    const struct doc_status *link_states; /* only if a link is */
    health_members *members;
};

static const struct doc_verdict *failure(struct arena *arena, const char *text)
{
    struct doc_verdict *verdict = arena_alloc(arena, 1, sizeof(*verdict));

    *ARRAY_ADD(arena, &verdict->incidents) =
        (struct doc_incident){.level = HEALTH_FAILED, .system = "", .text = text};
    return verdict;
}

/* What seems to be missing may be, or be a part of, a GPU that has yet to answer. */
static const struct doc_verdict *failure_if_certain(const struct member_search *search,
                                                    const char *text)
{
    static struct doc_reason unidentified = {.text = "not every GPU has said which it is"};
    static const struct doc_verdict unknown = {.reason = &unidentified};

    FOR_EACH(card, search->health->gpus) {
        if (card->uuid[0] == '\0')
            return &unknown;
    }
    return failure(search->arena, text);
}

static const struct doc_field *state_of_link(const struct member_search *search,
                                             struct entity_ref ref)
{
    FOR_EACH(gpu, search->link_states->gpus) {
        FOR_EACH(link, gpu->links) {
            if (link->entity == ref.id)
                return doc_find_field(&link->fields, FIELD_LINKS_UP);
        }
    }
    return NULL;
}

/* The GPU's verdict does not say which link is down, and has no incident for an excused one. */
static const struct doc_verdict *verdict_of_link(const struct member_search *search,
                                                 struct entity_ref ref,
                                                 const struct doc_verdict *of_gpu)
{
    const struct doc_field *state = state_of_link(search, ref);
    struct doc_verdict *verdict = arena_alloc(search->arena, 1, sizeof(*verdict));
    bool is_blamed = false;

    if (state == NULL)
        return NULL;
    struct optional_real up = scalar_number(state->value);
    verdict->reason = of_gpu->reason != NULL ? of_gpu->reason : state->reason;
    verdict->unwatched_seconds = of_gpu->unwatched_seconds;
    FOR_EACH(incident, of_gpu->incidents) {
        bool is_link_down = strcmp(incident->code, "DCGM_FR_NVLINK_DOWN") == 0;
        is_blamed |= is_link_down;
        if (!is_link_down || !up.known || up.value == 0)
            *ARRAY_ADD(search->arena, &verdict->incidents) = *incident;
    }
    if (up.known && up.value == 0 && !is_blamed)
        *ARRAY_ADD(search->arena, &verdict->incidents) = (struct doc_incident){
            .level = HEALTH_WARNING,
            .system = health_system_name(SYSTEM_NVLINK),
            .text = "This link is down, perhaps through no fault of its GPU."};
    return verdict;
}

/* A compute instance has its GPU instance's verdict. NULL if the entity has gone. */
static const struct doc_verdict *verdict_of(const struct member_search *search,
                                            struct entity_ref ref)
{
    const struct listed_entity *part = entity_find(&search->layout, ref);

    FOR_EACH(card, search->health->gpus) {
        if (ref.kind == ENTITY_LINK && card->gpu.value == entity_link_gpu(ref))
            return verdict_of_link(search, ref, &card->health);
        if (ref.kind == ENTITY_GPU && card->gpu.value == ref.id)
            return &card->health;
        FOR_EACH(instance, card->instances) {
            if (ref.kind == ENTITY_GPU_INSTANCE
                    ? instance->entity == ref.id
                    : ref.kind == ENTITY_COMPUTE_INSTANCE && part != NULL &&
                          part->path[0] == card->gpu.value && part->path[1] == instance->instance)
                return &instance->health;
        }
    }
    return NULL;
}

static void add_entity(const struct member_search *search, struct entity_ref ref)
{
    struct arena *arena = search->arena;
    const struct entity_kind_row *kind = entity_kind_row(ref.kind);
    const char *title = arena_text(arena, entity_title(ref).text);
    const struct doc_verdict *verdict = verdict_of(search, ref);

    if (verdict == NULL)
        verdict =
            failure(arena, arena_printf(arena, "The driver does not list this %s.", kind->noun));
    if (verdict->reason != NULL && verdict->reason->status != STATUS_PENDING)
        explain(title, verdict->reason);
    *ARRAY_ADD(arena, search->members) = (struct health_member){
        kind->label, arena_printf(arena, "%u", ref.id), title, verdict, ref.kind};
}

/* A GPU that the driver does not list has no number, so it stands apart from those that do. */
static void add_card(const struct member_search *search, const struct doc_card *card)
{
    if (card->gpu.known)
        add_entity(search, (struct entity_ref){ENTITY_GPU, (unsigned)card->gpu.value});
    else
        *ARRAY_ADD(search->arena, search->members) =
            (struct health_member){.heading = "Unlisted GPU",
                                   .key = card->bus_id[0] != '\0' ? card->bus_id : card->uuid,
                                   .title = arena_text(search->arena, card_title(card).text),
                                   .verdict = &card->health};
}

static const struct doc_card *with_uuid(const doc_cards *cards, const char *uuid)
{
    FOR_EACH(card, *cards) {
        if (strcmp(card->uuid, uuid) == 0)
            return card;
    }
    return NULL;
}

static void add_absent(const struct member_search *search, enum entity_kind kind, const char *name,
                       const char *text)
{
    *ARRAY_ADD(search->arena, search->members) =
        (struct health_member){.heading = kind == ENTITY_GPU ? "Unlisted GPU" : "Unlisted entity",
                               .kind = kind,
                               .key = name,
                               .title = name,
                               .verdict = failure_if_certain(search, text)};
}

static void add_group(const struct member_search *search, const struct doc_group *group,
                      const struct doc_group *parts)
{
    FOR_EACH(gpu, group->gpus)
        add_entity(search, (struct entity_ref){ENTITY_GPU, (unsigned)*gpu});
    FOR_EACH(uuid, group->absent) {
        const struct doc_card *card = with_uuid(&search->health->gpus, *uuid);
        if (card != NULL || (card = with_uuid(&search->health->node.unlisted, *uuid)) != NULL)
            add_card(search, card);
        else
            add_absent(search, ENTITY_GPU, *uuid,
                       "The GPU is in the group, but the driver does not list it.");
    }
    FOR_EACH(entity, parts->entities)
        add_entity(search, *entity);
    FOR_EACH(name, parts->absent_entities)
        add_absent(search, ENTITY_KIND_COUNT, *name,
                   "It is in the group, but the driver does not list it.");
}

static void add_every(const struct member_search *search, enum entity_kind kind)
{
    FOR_EACH(card, search->health->gpus) {
        if (kind == ENTITY_GPU)
            add_card(search, card);
        FOR_EACH(instance, card->instances) {
            if (kind == ENTITY_GPU_INSTANCE)
                add_entity(search, (struct entity_ref){kind, instance->entity});
        }
    }
    FOR_EACH(entity, search->layout) {
        if (entity->ref.kind == kind)
            add_entity(search, entity->ref);
    }
    /* Instances may have gone with such a GPU. */
    FOR_EACH(card, search->health->node.unlisted)
        add_card(search, card);
}

static int read_link_states(struct invocation *run, const struct doc_group *group,
                            const struct doc_status **status)
{
    entity_refs links = {0};
    int64_t id = FIELD_LINKS_UP;

    FOR_EACH(entity, group->entities) {
        if (entity->kind == ENTITY_LINK)
            *ARRAY_ADD(&run->arena, &links) = *entity;
    }
    if (links.count == 0)
        return OUTCOME_OK;
    return readings_once(run, &links, &(integer_array){.items = &id, .count = 1}, status);
}

int health_find_members(struct invocation *run, const struct doc_health *health,
                        const struct doc_group *group, enum entity_kind kind,
                        health_members *members)
{
    struct member_search search = {.arena = &run->arena, .health = health, .members = members};
    const struct doc_group *parts = group;
    const struct doc_status *status;
    bool needs_layout = kind == ENTITY_COMPUTE_INSTANCE;

    /* An engine that had just started has found its instances by now. */
    int outcome =
        group->absent_entities.count > 0 ? group_find(run, group->id, &parts) : OUTCOME_OK;
    if (outcome != OUTCOME_OK)
        return outcome;
    FOR_EACH(entity, parts->entities)
        needs_layout |= entity->kind == ENTITY_COMPUTE_INSTANCE;
    if (needs_layout && (outcome = read_status(run, &status)) != OUTCOME_OK)
        return outcome;
    if (needs_layout)
        search.layout = entities_of(&run->arena, status);
    if ((outcome = read_link_states(run, parts, &search.link_states)) != OUTCOME_OK)
        return outcome;
    if (group->id == GROUP_ALL_GPUS)
        add_every(&search, kind);
    else
        add_group(&search, group, parts);
    return OUTCOME_OK;
}
