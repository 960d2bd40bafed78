#include "services/groups/groups.h"

#include "base/clock.h"
#include "services/groups/member_watch.h"
#include "services/groups/numbering.h"
#include "services/groups/saved.h"
#include "services/health/rules.h"

enum {
    MAX_PER_USER = 32
};

struct group {
    struct groups *all;
    int64_t id, owner;
    char name[MAX_GROUP_NAME_BYTES + 1];
    bool is_unsaved;
    struct members members;
    int64_t health_mask, health_interval_ms, job_interval_ms;
    struct member_watch *health; /* while there is a mask */
    TAILQ_ENTRY(group) link;
};

struct groups {
    struct event_base *loop;
    struct engine *engine;
    struct archive *archive;
    struct numbering numbering;
    TAILQ_HEAD(, group) list; /* in ascending id */
};

/* The first built-in group awaits every number, and so has whatever GPUs there are. */
static struct members copy_members(const struct group *group)
{
    struct members members = members_copy(&group->members);

    for (size_t id = 0; id < MAX_GPUS; id++)
        members.awaited[id] |= group->id == GROUP_ALL_GPUS;
    return members;
}

static void watch_health(struct group *group)
{
    struct member_watch *old = group->health;
    const uint16_t *ids;
    size_t count = health_fields(&ids);
    const struct field **fields = xcalloc(count, sizeof(const struct field *));
    const struct member_watch_settings settings = {
        .fields = fields, .count = count, .interval_ns = group->health_interval_ms * MS};
    struct members members = copy_members(group);

    for (size_t i = 0; i < count; i++)
        fields[i] = field_by_id(ids[i]);
    group->health =
        group->health_mask != 0 && group->health_interval_ms > 0
            ? member_watch_new(group->all->loop, group->all->engine, &members, &settings)
            : NULL;
    member_watch_free(old);
    members_clear(&members);
    free(fields);
}

static void save(const struct group *group)
{
    if (group->is_unsaved)
        return;

    struct arena arena = {0};
    struct saved_group saved = {.name = group->name,
                                .awaited = members_list_awaited(&group->members, &arena),
                                .health_mask = group->health_mask,
                                .health_interval_ms = group->health_interval_ms,
                                .job_interval_ms = group->job_interval_ms,
                                .owner = owner_uid(group->owner)};

    FOR_EACH(name, group->members.names) {
        if (name->kind == ENTITY_GPU)
            *ARRAY_ADD(&arena, &saved.uuids) = name->uuid;
        else
            *ARRAY_ADD(&arena, &saved.entities) = *name;
    }
    archive_put(group->all->archive, &group_kind, key_of(group->id).text, &saved);
    archive_commit(group->all->archive);
    arena_free(&arena);
}

static struct group *insert(struct groups *groups, int64_t id, int64_t owner, const char *name)
{
    struct group *group = xcalloc(1, sizeof(*group)), *next = TAILQ_FIRST(&groups->list);

    *group = (struct group){.all = groups, .id = id, .owner = owner};
    TEXT_COPY(group->name, name);
    while (next != NULL && next->id < id)
        next = TAILQ_NEXT(next, link);
    if (next != NULL)
        TAILQ_INSERT_BEFORE(next, group, link);
    else
        TAILQ_INSERT_TAIL(&groups->list, group, link);
    return group;
}

static void discard(struct group *group)
{
    TAILQ_REMOVE(&group->all->list, group, link);
    member_watch_free(group->health);
    members_clear(&group->members);
    free(group);
}

static void restore_members(struct members *members, const struct saved_group *saved)
{
    FOR_EACH(uuid, saved->uuids) {
        struct lasting_name name = {ENTITY_GPU};
        TEXT_COPY(name.uuid, *uuid);
        members_add(members, &name);
    }
    FOR_EACH(name, saved->entities)
        members_add(members, name);
    members_await(members, &saved->awaited);
}

/* What has been set since the start is newer than the file, and stays. */
static void restore(struct groups *groups, const char *key, const struct saved_group *saved)
{
    int64_t id = strtoll(key, NULL, 10);
    struct refusal unknown;
    struct group *group = groups_find(groups, id, &unknown);

    if (group == NULL) {
        group = insert(groups, id, owner_of_uid(saved->owner), saved->name);
        restore_members(&group->members, saved);
    } else if (id > GROUP_ALL_SWITCHES) {
        return;
    }
    bool was_set = group->health_interval_ms != 0 || group->job_interval_ms != 0;
    if (group->health_interval_ms == 0) {
        group->health_mask = saved->health_mask;
        group->health_interval_ms = saved->health_interval_ms;
    }
    if (group->job_interval_ms == 0)
        group->job_interval_ms = saved->job_interval_ms;
    watch_health(group);
    if (was_set)
        save(group);
}

struct groups *groups_new(struct event_base *loop, struct engine *engine, struct archive *archive)
{
    struct groups *groups = xcalloc(1, sizeof(*groups));

    *groups = (struct groups){.loop = loop, .engine = engine, .archive = archive};
    groups->numbering = (struct numbering){&group_kind, GROUP_ALL_SWITCHES + 1};
    TAILQ_INIT(&groups->list);
    insert(groups, GROUP_ALL_GPUS, OPERATORS, "DCGM_ALL_SUPPORTED_GPUS");
    insert(groups, GROUP_ALL_SWITCHES, OPERATORS, "DCGM_ALL_SUPPORTED_NVSWITCHES");
    return groups;
}

void groups_take_up(struct groups *groups, const struct record_set *records)
{
    numbering_take_up(&groups->numbering, records);
    FOR_EACH(record, records->list) {
        if (record->kind == &group_kind)
            restore(groups, record->key, record->body);
    }
}

void groups_free(struct groups *groups)
{
    for (struct group *group = TAILQ_FIRST(&groups->list), *next; group != NULL; group = next) {
        next = TAILQ_NEXT(group, link);
        discard(group);
    }
    free(groups);
}

struct group *groups_find(const struct groups *groups, int64_t id, struct refusal *why)
{
    struct group *group;

    TAILQ_FOREACH(group, &groups->list, link) {
        if (group->id == id)
            return group;
    }
    refusal_set(why, CODE_NOT_FOUND, "there is no group %s", key_of(id).text);
    return NULL;
}

static void catch_up(struct group *group)
{
    if (!members_catch_up(&group->members, group->all->engine))
        return;
    watch_health(group);
    save(group);
}

struct members group_members(struct group *group)
{
    catch_up(group);

    struct members members = copy_members(group);
    members_catch_up(&members, group->all->engine);
    return members;
}

int64_t group_id(const struct group *group)
{
    return group->id;
}

const char *group_name(const struct group *group)
{
    return group->name;
}

int64_t group_health_mask(const struct group *group)
{
    return group->health_mask;
}

int64_t group_owner(const struct group *group)
{
    return group->owner;
}

static struct doc_group describe(struct group *group, struct arena *arena)
{
    struct doc_group doc = {group->id, arena_text(arena, group->name),
                            .health_mask = group->health_mask, .owner = owner_uid(group->owner)};

    catch_up(group);
    FOR_EACH(name, group->members.names) {
        const struct entity *entity = lasting_name_find(group->all->engine, name);
        text_array *absent = name->kind == ENTITY_GPU ? &doc.absent : &doc.absent_entities;
        if (entity == NULL)
            *ARRAY_ADD(arena, absent) = arena_text(arena, lasting_name_title(name).text);
        else if (name->kind == ENTITY_GPU)
            *ARRAY_ADD(arena, &doc.gpus) = entity->ref.id;
        else
            *ARRAY_ADD(arena, &doc.entities) = entity->ref;
    }
    FOR_EACH_GPU(gpu, group->all->engine) {
        if (group->id == GROUP_ALL_GPUS || group->members.awaited[gpu->id])
            *ARRAY_ADD(arena, &doc.gpus) = gpu->id;
    }
    return doc;
}

doc_groups groups_list(const struct groups *groups, struct arena *arena)
{
    doc_groups list = {0};
    struct group *group;

    TAILQ_FOREACH(group, &groups->list, link)
        *ARRAY_ADD(arena, &list) = describe(group, arena);
    return list;
}

static bool check_creation(const struct groups *groups, int64_t owner, const char *name,
                           struct refusal *why)
{
    struct holdings held = {.asker = owner};
    const struct group *group;

    TAILQ_FOREACH(group, &groups->list, link)
        holdings_add(&held, group->owner);
    return check_name(name, "a group's name", MAX_GROUP_NAME_BYTES, why) &&
           holdings_check_room(&held, "groups", MAX_GROUPS, MAX_PER_USER, why);
}

bool groups_create(struct groups *groups, int64_t owner, const char *name,
                   const struct members *named, int64_t *id, struct refusal *why)
{
    if (!check_creation(groups, owner, name, why))
        return false;
    *id = numbering_take(&groups->numbering, groups->archive);
    return group_add(insert(groups, *id, owner, name), named, why);
}

bool groups_create_unsaved(struct groups *groups, int64_t owner, const char *name,
                           const struct members *named, int64_t *id, struct refusal *why)
{
    if (!check_creation(groups, owner, name, why))
        return false;
    *id = numbering_take_unsaved(&groups->numbering, groups->archive);

    struct group *group = insert(groups, *id, owner, name);
    group->is_unsaved = true;
    if (group_add(group, named, why))
        return true;
    discard(group);
    return false;
}

static bool check_not_built_in(const struct group *group, struct refusal *why)
{
    return group->id > GROUP_ALL_SWITCHES ||
           refusal_set(why, CODE_INVALID, "%s is built in, and cannot be changed", group->name);
}

bool group_delete(struct group *group, struct refusal *why)
{
    if (!check_not_built_in(group, why))
        return false;
    if (!group->is_unsaved) {
        archive_put(group->all->archive, &group_kind, key_of(group->id).text, NULL);
        archive_commit(group->all->archive);
    }
    discard(group);
    return true;
}

static bool check_members(struct group *group, const struct members *named, bool expected,
                          struct refusal *why)
{
    enum refusal_code code = expected ? CODE_INVALID : CODE_DUPLICATE;
    const char *place = expected ? "not in" : "already in";

    catch_up(group);
    FOR_EACH(name, named->names) {
        if (members_have(&group->members, name) != expected)
            return refusal_set(why, code, "%s is %s group %s", lasting_name_title(name).text, place,
                               key_of(group->id).text);
    }
    for (size_t id = 0; id < MAX_GPUS; id++) {
        if (named->awaited[id] && group->members.awaited[id] != expected)
            return refusal_set(why, code, "GPU %zu is %s group %s", id, place,
                               key_of(group->id).text);
    }
    return true;
}

bool group_add(struct group *group, const struct members *named, struct refusal *why)
{
    struct members *members = &group->members;

    if (!check_not_built_in(group, why) || !check_members(group, named, false, why))
        return false;
    size_t gpus = members_count(members, ENTITY_GPU) + members_count(named, ENTITY_GPU);
    if (gpus > MAX_GPUS)
        return refusal_set(why, CODE_LIMIT, "a group holds at most %d GPUs", MAX_GPUS);
    if (members->names.count + named->names.count - gpus > MAX_GROUP_PARTS)
        return refusal_set(why, CODE_LIMIT, "a group holds at most %d instances and links",
                           MAX_GROUP_PARTS);
    FOR_EACH(name, named->names)
        members_add(members, name);
    for (size_t id = 0; id < MAX_GPUS; id++)
        members->awaited[id] |= named->awaited[id];
    watch_health(group);
    save(group);
    return true;
}

bool group_remove(struct group *group, const struct members *named, struct refusal *why)
{
    struct members *members = &group->members;

    if (!check_not_built_in(group, why) || !check_members(group, named, true, why))
        return false;
    FOR_EACH(name, named->names)
        members_remove(members, name);
    for (size_t id = 0; id < MAX_GPUS; id++)
        members->awaited[id] &= !named->awaited[id];
    watch_health(group);
    save(group);
    return true;
}

void group_set_health(struct group *group, int64_t mask, int64_t interval_ms)
{
    group->health_mask = mask;
    group->health_interval_ms = interval_ms;
    watch_health(group);
    save(group);
}

bool group_health_is_fresh(const struct group *group)
{
    return group->health == NULL || member_watch_is_fresh(group->health, SOURCE_NVML);
}

void group_set_job_interval(struct group *group, int64_t interval_ms)
{
    group->job_interval_ms = interval_ms;
    save(group);
}

int64_t group_job_interval_ms(const struct group *group)
{
    return group->job_interval_ms;
}
