#include "compat/dcgmi/selection.h"

#include "compat/dcgmi/groups.h"
#include "compat/dcgmi/readings.h"
#include "compat/dcgmi/remote.h"

#include <string.h>

int option_group_choice(const struct invocation *run, const char *name, struct group_choice *group)
{
    static const struct {
        const char *words[3];
        struct group_choice group;
    } reserved[] = {
        {{"g", "all_gpus", "2147483647"}, {GROUP_ALL_GPUS, ENTITY_GPU}},
        {{"s", "all_nvswitches", "2147483646"}, {GROUP_ALL_SWITCHES, ENTITY_GPU}},
        {{"i", "2147483645"}, {GROUP_ALL_GPUS, ENTITY_GPU_INSTANCE}},
        {{"c", "2147483644"}, {GROUP_ALL_GPUS, ENTITY_COMPUTE_INSTANCE}},
        {{"a"}, {GROUP_ALL_GPUS, ENTITY_GPU}},
    };
    const char *text = option_text(run, name);

    *group = (struct group_choice){GROUP_ALL_GPUS, ENTITY_GPU};
    for (size_t i = 0; text != NULL && i < ARRAY_LEN(reserved); i++) {
        for (size_t at = 0; at < ARRAY_LEN(reserved[i].words); at++) {
            if (reserved[i].words[at] != NULL && strcmp(text, reserved[i].words[at]) == 0) {
                *group = reserved[i].group;
                return OUTCOME_OK;
            }
        }
    }
    return option_number(run, name, 0, INT32_MAX, &group->id);
}

int option_group(const struct invocation *run, const char *name, int64_t *id)
{
    struct group_choice group;
    int outcome = option_group_choice(run, name, &group);

    *id = group.id;
    if (group.kind == ENTITY_GPU)
        return outcome;
    return fail_with(
        OUTCOME_NOT_SUPPORTED,
        "This verb has no group of every %s; make one with dcgmi group -c NAME -a '%s:*'",
        entity_kind_row(group.kind)->noun, entity_kind_row(group.kind)->prefixes[1]);
}

static int choose_listed(struct invocation *run, const char *list, const struct doc_status *status,
                         listed_entities *chosen)
{
    entity_refs named = {0};
    int outcome = entity_list_names_parts(list) ? read_layout(run, &status) : OUTCOME_OK;

    if (outcome == OUTCOME_OK)
        outcome = entity_list_parse(run, list, status, &named);
    if (outcome != OUTCOME_OK)
        return outcome;
    listed_entities listed = entities_of(&run->arena, status);
    FOR_EACH(ref, named)
        *ARRAY_ADD(&run->arena, chosen) = *entity_find(&listed, *ref);
    return OUTCOME_OK;
}

static bool is_member(const struct doc_group *group, struct entity_ref ref)
{
    FOR_EACH(gpu, group->gpus) {
        if (ref.kind == ENTITY_GPU && ref.id == *gpu)
            return true;
    }
    return has_entity(&group->entities, ref);
}

static int choose_members(struct invocation *run, struct group_choice choice,
                          const struct doc_status *status, listed_entities *chosen)
{
    const struct doc_group *group = NULL;
    int outcome = choice.id != GROUP_ALL_GPUS ? group_find(run, choice.id, &group) : OUTCOME_OK;

    if (outcome == OUTCOME_OK &&
        (group != NULL ? group->entities.count > 0 : choice.kind != ENTITY_GPU))
        outcome = read_layout(run, &status);
    if (outcome != OUTCOME_OK)
        return outcome;
    listed_entities listed = entities_of(&run->arena, status);
    FOR_EACH(entity, listed) {
        if (group != NULL ? is_member(group, entity->ref) : entity->ref.kind == choice.kind)
            *ARRAY_ADD(&run->arena, chosen) = *entity;
    }
    if (group != NULL) {
        FOR_EACH(name, group->absent_entities)
            remark("%s is in the group, but is not there now", *name);
    }
    if (chosen->count == 0 && choice.kind != ENTITY_GPU && listed.count > 0)
        return fail_with(OUTCOME_GROUP_IS_EMPTY, "There is no %s to read",
                         entity_kind_row(choice.kind)->noun);
    return chosen->count > 0 ? OUTCOME_OK
                             : fail_without_gpus(status->driver.reason, OUTCOME_GROUP_IS_EMPTY);
}

int option_entities(struct invocation *run, const char *list_name, const char *group_name,
                    listed_entities *chosen)
{
    const struct doc_status *status;
    struct group_choice group;

    *chosen = (listed_entities){0};
    if (option_given(run, list_name) && option_given(run, group_name))
        return fail_usage("--%s and --%s exclude each other", list_name, group_name);
    int outcome = option_group_choice(run, group_name, &group);
    if (outcome == OUTCOME_OK)
        outcome = read_status(run, &status);
    if (outcome != OUTCOME_OK)
        return outcome;
    return option_given(run, list_name)
               ? choose_listed(run, option_text(run, list_name), status, chosen)
               : choose_members(run, group, status, chosen);
}

int option_group_gpus(struct invocation *run, const char *name, entity_refs *gpus,
                      const char **group_name)
{
    const struct doc_status *status;
    const struct doc_group *group;
    listed_entities chosen = {0};
    int64_t id;
    int outcome = option_group(run, name, &id);

    if (outcome == OUTCOME_OK)
        outcome = read_status(run, &status);
    if (outcome == OUTCOME_OK)
        outcome = choose_members(run, (struct group_choice){id, ENTITY_GPU}, status, &chosen);
    if (outcome != OUTCOME_OK || (outcome = group_find(run, id, &group)) != OUTCOME_OK)
        return outcome;
    FOR_EACH(uuid, group->absent)
        remark("%s is in the group, but is not there now", *uuid);
    *gpus = gpus_of(&run->arena, &chosen);
    *group_name = group->name;
    return OUTCOME_OK;
}

entity_refs gpus_of(struct arena *arena, const listed_entities *entities)
{
    entity_refs gpus = {0};

    FOR_EACH(entity, *entities) {
        struct entity_ref gpu = {ENTITY_GPU, entity->path[0]};
        if (!has_entity(&gpus, gpu))
            *ARRAY_ADD(arena, &gpus) = gpu;
    }
    return gpus;
}
