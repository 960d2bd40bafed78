#include "services/jobs/groups.h"

#include "services/health/rules.h"

#include "base/clock.h"
#include "codec/json_text.h"
#include "services/jobs/numbering.h"
#include "services/jobs/uuid_watch.h"

enum {
    MAX_PER_USER = 32
};

struct group {
    struct groups *all;
    int64_t id, owner;
    char name[MAX_GROUP_NAME_BYTES + 1];
    struct members members;
    json_int_t health_mask, health_interval_ms, job_interval_ms;
    struct uuid_watch *health; /* while there is a mask */
    TAILQ_ENTRY(group) link;
};

struct groups {
    struct event_base *loop;
    struct engine *engine;
    struct archive *archive;
    struct numbering numbering;
    TAILQ_HEAD(, group) list; /* in ascending id */
};

static void watch_health(struct group *group)
{
    struct uuid_watch *old = group->health;
    const uint16_t *ids;
    size_t count = health_fields(&ids);
    const struct field **fields = xcalloc(count, sizeof(const struct field *));
    const struct uuid_watch_settings settings = {
        .fields = fields,
        .count = count,
        .interval_ns = group->health_interval_ms * MS,
        .uuids = group->id == GROUP_ALL_GPUS || !members_are_known(&group->members)
                     ? NULL
                     : group->members.uuids};

    for (size_t i = 0; i < count; i++)
        fields[i] = field_by_id(ids[i]);
    group->health = group->health_mask != 0 && group->health_interval_ms > 0
                        ? uuid_watch_new(group->all->loop, group->all->engine, &settings)
                        : NULL;
    uuid_watch_free(old);
    free(fields);
}

static void save(const struct group *group)
{
    json_t *body = json_pack("{ss sO so* sI sI sI}", "name", group->name, "uuids",
                             group->members.uuids, "awaited", members_awaited(&group->members),
                             "health_mask", group->health_mask, "health_interval_ms",
                             group->health_interval_ms, "job_interval_ms", group->job_interval_ms);

    archive_put(group->all->archive, KIND_GROUP, key_of(group->id).text,
                owner_write(body, group->owner));
    archive_commit(group->all->archive);
    json_decref(body);
}

static struct group *insert(struct groups *groups, int64_t id, int64_t owner, const char *name)
{
    struct group *group = xcalloc(1, sizeof(*group)), *next = TAILQ_FIRST(&groups->list);

    *group =
        (struct group){.all = groups, .id = id, .owner = owner, .members = members_restore(NULL)};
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
    uuid_watch_free(group->health);
    members_clear(&group->members);
    free(group);
}

static void restore_setting(json_int_t *setting, const json_t *body, const char *key)
{
    if (*setting == 0)
        *setting = json_integer_value(json_object_get(body, key));
}

/* What has been set since the start is newer than the file, and stays. */
static void restore(struct groups *groups, const char *key, const json_t *body)
{
    int64_t id = strtoll(key, NULL, 10);
    struct refusal unknown;
    struct group *group = groups_find(groups, id, &unknown);

    if (group == NULL) {
        group = insert(groups, id, owner_read(body), member_text(body, "name"));
        members_clear(&group->members);
        group->members = members_restore(body);
    } else if (id > GROUP_ALL_SWITCHES) {
        return;
    }
    bool was_set = group->health_interval_ms != 0 || group->job_interval_ms != 0;
    if (group->health_interval_ms == 0)
        restore_setting(&group->health_mask, body, "health_mask");
    restore_setting(&group->health_interval_ms, body, "health_interval_ms");
    restore_setting(&group->job_interval_ms, body, "job_interval_ms");
    watch_health(group);
    if (was_set)
        save(group);
}

struct groups *groups_new(struct event_base *loop, struct engine *engine, struct archive *archive)
{
    struct groups *groups = xcalloc(1, sizeof(*groups));

    *groups = (struct groups){.loop = loop, .engine = engine, .archive = archive};
    groups->numbering = (struct numbering){KIND_GROUP, GROUP_ALL_SWITCHES + 1};
    TAILQ_INIT(&groups->list);
    insert(groups, GROUP_ALL_GPUS, OPERATORS, "DCGM_ALL_SUPPORTED_GPUS");
    insert(groups, GROUP_ALL_SWITCHES, OPERATORS, "DCGM_ALL_SUPPORTED_NVSWITCHES");
    return groups;
}

void groups_take_up(struct groups *groups, const json_t *records)
{
    const char *key;
    json_t *body;

    numbering_take_up(&groups->numbering, records);
    json_object_foreach(json_object_get(records, KIND_GROUP), key, body)
        restore(groups, key, body);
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

    struct members members = members_copy(&group->members);
    for (size_t id = 0; id < MAX_GPUS; id++)
        members.awaited[id] |= group->id == GROUP_ALL_GPUS;
    members_catch_up(&members, group->all->engine);
    return members;
}

int64_t group_owner(const struct group *group)
{
    return group->owner;
}

static json_t *describe(struct group *group)
{
    json_t *gpus = json_array(), *absent = json_array(), *uuid;
    size_t i;

    catch_up(group);
    json_array_foreach(group->members.uuids, i, uuid) {
        const struct gpu *gpu = gpu_by_uuid(group->all->engine, json_string_value(uuid));
        if (gpu != NULL)
            json_array_append_new(gpus, json_integer(gpu->id));
        else
            json_array_append(absent, uuid);
    }
    FOR_EACH_GPU(gpu, group->all->engine) {
        if (group->id == GROUP_ALL_GPUS || group->members.awaited[gpu->id])
            json_array_append_new(gpus, json_integer(gpu->id));
    }
    return owner_write(json_pack("{sI ss so so sI}", "id", (json_int_t)group->id, "name",
                                 group->name, "gpus", gpus, "absent", absent, "health_mask",
                                 group->health_mask),
                       group->owner);
}

json_t *groups_list(const struct groups *groups)
{
    json_t *list = json_array();
    struct group *group;

    TAILQ_FOREACH(group, &groups->list, link)
        json_array_append_new(list, describe(group));
    return list;
}

bool groups_create(struct groups *groups, int64_t owner, const char *name,
                   const struct members *gpus, int64_t *id, struct refusal *why)
{
    struct holdings held = {.asker = owner};
    const struct group *group;

    TAILQ_FOREACH(group, &groups->list, link)
        holdings_add(&held, group->owner);
    if (!check_name(name, "a group's name", MAX_GROUP_NAME_BYTES, why) ||
        !holdings_check_room(&held, "groups", MAX_GROUPS, MAX_PER_USER, why))
        return false;
    *id = numbering_take(&groups->numbering, groups->archive);
    return group_add(insert(groups, *id, owner, name), gpus, why);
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
    archive_put(group->all->archive, KIND_GROUP, key_of(group->id).text, NULL);
    archive_commit(group->all->archive);
    discard(group);
    return true;
}

static bool check_members(struct group *group, const struct members *gpus, bool expected,
                          struct refusal *why)
{
    enum refusal_code code = expected ? CODE_INVALID : CODE_DUPLICATE;
    const char *place = expected ? "not in" : "already in";

    catch_up(group);
    for (size_t i = 0; i < json_array_size(gpus->uuids); i++) {
        const char *uuid = json_string_value(json_array_get(gpus->uuids, i));
        if ((uuid_position(group->members.uuids, uuid) >= 0) != expected)
            return refusal_set(why, code, "%s is %s group %s", uuid, place, key_of(group->id).text);
    }
    for (size_t id = 0; id < MAX_GPUS; id++) {
        if (gpus->awaited[id] && group->members.awaited[id] != expected)
            return refusal_set(why, code, "GPU %zu is %s group %s", id, place,
                               key_of(group->id).text);
    }
    return true;
}

bool group_add(struct group *group, const struct members *gpus, struct refusal *why)
{
    struct members *members = &group->members;

    if (!check_not_built_in(group, why) || !check_members(group, gpus, false, why))
        return false;
    if (json_array_size(members->uuids) + json_array_size(gpus->uuids) > MAX_GPUS)
        return refusal_set(why, CODE_LIMIT, "a group holds at most %d GPUs", MAX_GPUS);
    json_array_extend(members->uuids, gpus->uuids);
    for (size_t id = 0; id < MAX_GPUS; id++)
        members->awaited[id] |= gpus->awaited[id];
    watch_health(group);
    save(group);
    return true;
}

bool group_remove(struct group *group, const struct members *gpus, struct refusal *why)
{
    struct members *members = &group->members;

    if (!check_not_built_in(group, why) || !check_members(group, gpus, true, why))
        return false;
    for (size_t i = 0; i < json_array_size(gpus->uuids); i++) {
        const char *uuid = json_string_value(json_array_get(gpus->uuids, i));
        json_array_remove(members->uuids, (size_t)uuid_position(members->uuids, uuid));
    }
    for (size_t id = 0; id < MAX_GPUS; id++)
        members->awaited[id] &= !gpus->awaited[id];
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
    return group->health == NULL || uuid_watch_is_fresh(group->health, SOURCE_NVML);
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
