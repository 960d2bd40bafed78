#include "jobs/groups.h"

#include "services/health/rules.h"

#include "base/clock.h"
#include "jobs/numbering.h"
#include "jobs/uuid_watch.h"

struct group {
    struct groups *all;
    int64_t id;
    char name[MAX_GROUP_NAME_BYTES + 1];
    json_t *uuids;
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
    size_t count;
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
        .uuids = group->id == GROUP_ALL_GPUS ? NULL : group->uuids};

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
    json_t *body = json_pack("{ss sO sI sI sI}", "name", group->name, "uuids", group->uuids,
                             "health_mask", group->health_mask, "health_interval_ms",
                             group->health_interval_ms, "job_interval_ms", group->job_interval_ms);

    archive_put(group->all->archive, KIND_GROUP, key_of(group->id).text, body);
    archive_commit(group->all->archive);
    json_decref(body);
}

static struct group *insert(struct groups *groups, int64_t id, const char *name)
{
    struct group *group = xcalloc(1, sizeof(*group)), *next = TAILQ_FIRST(&groups->list);

    *group = (struct group){.all = groups, .id = id, .uuids = json_array()};
    TEXT_COPY(group->name, name);
    while (next != NULL && next->id < id)
        next = TAILQ_NEXT(next, link);
    if (next != NULL)
        TAILQ_INSERT_BEFORE(next, group, link);
    else
        TAILQ_INSERT_TAIL(&groups->list, group, link);
    groups->count++;
    return group;
}

static void discard(struct group *group)
{
    TAILQ_REMOVE(&group->all->list, group, link);
    group->all->count--;
    uuid_watch_free(group->health);
    json_decref(group->uuids);
    free(group);
}

static void restore(struct groups *groups, const char *key, const json_t *body)
{
    int64_t id = strtoll(key, NULL, 10);
    struct refusal unknown;
    struct group *group = groups_find(groups, id, &unknown);

    if (group == NULL)
        group = insert(groups, id, json_string_value(json_object_get(body, "name")));
    json_array_extend(group->uuids, json_object_get(body, "uuids"));
    group->health_mask = json_integer_value(json_object_get(body, "health_mask"));
    group->health_interval_ms = json_integer_value(json_object_get(body, "health_interval_ms"));
    group->job_interval_ms = json_integer_value(json_object_get(body, "job_interval_ms"));
    watch_health(group);
}

struct groups *groups_new(struct event_base *loop, struct engine *engine, struct archive *archive,
                          const json_t *records)
{
    struct groups *groups = xcalloc(1, sizeof(*groups));
    json_t *saved = json_object_get(records, KIND_GROUP), *body;
    const char *key;

    *groups = (struct groups){.loop = loop, .engine = engine, .archive = archive};
    groups->numbering = numbering_restore(records, KIND_GROUP, GROUP_ALL_SWITCHES + 1);
    TAILQ_INIT(&groups->list);
    insert(groups, GROUP_ALL_GPUS, "DCGM_ALL_SUPPORTED_GPUS");
    insert(groups, GROUP_ALL_SWITCHES, "DCGM_ALL_SUPPORTED_NVSWITCHES");
    json_object_foreach(saved, key, body)
        restore(groups, key, body);
    return groups;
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

json_t *group_uuids(const struct group *group)
{
    json_t *uuids = json_copy(group->uuids);

    FOR_EACH_GPU(gpu, group->all->engine) {
        if (group->id == GROUP_ALL_GPUS && monitor_is_identified(&gpu->monitor))
            json_array_append_new(uuids, json_string(gpu->monitor.identity.uuid));
    }
    return uuids;
}

static json_t *describe(const struct group *group)
{
    json_t *gpus = json_array(), *absent = json_array(), *uuid;
    size_t i;

    FOR_EACH_GPU(gpu, group->all->engine) {
        if (group->id == GROUP_ALL_GPUS)
            json_array_append_new(gpus, json_integer(gpu->id));
    }
    json_array_foreach(group->uuids, i, uuid) {
        const struct gpu *gpu = gpu_by_uuid(group->all->engine, json_string_value(uuid));
        if (gpu != NULL)
            json_array_append_new(gpus, json_integer(gpu->id));
        else
            json_array_append(absent, uuid);
    }
    return json_pack("{sI ss so so sI}", "id", (json_int_t)group->id, "name", group->name, "gpus",
                     gpus, "absent", absent, "health_mask", group->health_mask);
}

json_t *groups_list(const struct groups *groups)
{
    json_t *list = json_array();
    const struct group *group;

    TAILQ_FOREACH(group, &groups->list, link)
        json_array_append_new(list, describe(group));
    return list;
}

bool groups_create(struct groups *groups, const char *name, const json_t *uuids, int64_t *id,
                   struct refusal *why)
{
    if (!check_name(name, "a group's name", MAX_GROUP_NAME_BYTES, why))
        return false;
    if (groups->count >= MAX_GROUPS)
        return refusal_set(why, CODE_LIMIT, "there are %d groups already; delete some", MAX_GROUPS);
    *id = numbering_take(&groups->numbering, groups->archive);
    return group_add(insert(groups, *id, name), uuids, why);
}

static bool check_own(const struct group *group, struct refusal *why)
{
    return group->id > GROUP_ALL_SWITCHES ||
           refusal_set(why, CODE_INVALID, "%s is built in, and cannot be changed", group->name);
}

bool group_delete(struct group *group, struct refusal *why)
{
    if (!check_own(group, why))
        return false;
    archive_put(group->all->archive, KIND_GROUP, key_of(group->id).text, NULL);
    archive_commit(group->all->archive);
    discard(group);
    return true;
}

static bool check_members(const struct group *group, const json_t *uuids, bool expected,
                          struct refusal *why)
{
    for (size_t i = 0; i < json_array_size(uuids); i++) {
        const char *uuid = json_string_value(json_array_get(uuids, i));
        if ((uuid_position(group->uuids, uuid) >= 0) != expected)
            return refusal_set(why, expected ? CODE_INVALID : CODE_DUPLICATE, "%s is %s group %s",
                               uuid, expected ? "not in" : "already in", key_of(group->id).text);
    }
    return true;
}

bool group_add(struct group *group, const json_t *uuids, struct refusal *why)
{
    if (!check_own(group, why) || !check_members(group, uuids, false, why))
        return false;
    if (json_array_size(group->uuids) + json_array_size(uuids) > MAX_GPUS)
        return refusal_set(why, CODE_LIMIT, "a group holds at most %d GPUs", MAX_GPUS);
    for (size_t i = 0; i < json_array_size(uuids); i++)
        json_array_append(group->uuids, json_array_get(uuids, i));
    watch_health(group);
    save(group);
    return true;
}

bool group_remove(struct group *group, const json_t *uuids, struct refusal *why)
{
    if (!check_own(group, why) || !check_members(group, uuids, true, why))
        return false;
    for (size_t i = 0; i < json_array_size(uuids); i++) {
        const char *uuid = json_string_value(json_array_get(uuids, i));
        json_array_remove(group->uuids, (size_t)uuid_position(group->uuids, uuid));
    }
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
