#include "services/policy/policies.h"

#include "codec/documents.h"
#include "services/groups/member_watch.h"
#include "services/policy/gpu_policy.h"

#include <event2/event.h>
#include <string.h>

enum {
    MAX_POLICIES = 2 * MAX_GPUS
};

struct policies {
    struct event_base *loop;
    struct engine *engine;
    struct archive *archive;
    struct gpu_policy *list[MAX_POLICIES];
    size_t count;
    struct member_watch *watch; /* while there is a policy */
    struct event *tick;         /* pending likewise */
    struct notice_log notices;
};

static bool is_policy(const char *uuid, const void *terms)
{
    struct refusal ignored;

    return check_name(uuid, "", VALUE_TEXT_SIZE - 1, &ignored) && !policy_is_empty(terms);
}

const struct record_kind policy_kind = {"policy", &policy_terms_schema, sizeof(struct policy_terms),
                                        is_policy, .limit = MAX_POLICIES};

static struct lasting_name gpu_named(const char *uuid)
{
    struct lasting_name name = {ENTITY_GPU};

    TEXT_COPY(name.uuid, uuid);
    return name;
}

static const struct gpu *find_gpu(const struct policies *policies, const char *uuid)
{
    struct lasting_name name = gpu_named(uuid);
    const struct entity *entity = lasting_name_find(policies->engine, &name);

    return entity != NULL ? entity->gpu : NULL;
}

/* The count if it has none. */
static size_t place_of(const struct policies *policies, const char *uuid)
{
    size_t at = 0;

    while (at < policies->count && strcmp(policies->list[at]->uuid, uuid) != 0)
        at++;
    return at;
}

static void judge(struct policies *policies)
{
    for (size_t i = 0; i < policies->count; i++) {
        struct gpu_policy *policy = policies->list[i];
        if (gpu_policy_judge(policy, find_gpu(policies, policy->uuid),
                             member_watch_current(policies->watch), &policies->notices))
            engine_show_change(policies->engine);
    }
}

static void on_tick(evutil_socket_t fd, short events, void *policies)
{
    (void)fd;
    (void)events;
    judge(policies);
}

static void watch_anew(struct policies *policies)
{
    const struct field *fields[POLICY_CONDITION_COUNT * CONDITION_MAX_INPUTS];
    struct member_watch_settings settings = {.fields = fields, .interval_ns = POLICY_INTERVAL_NS};
    struct member_watch *old = policies->watch;
    struct members gpus = {0};
    /* Twice an interval, so that no reading is passed over. */
    struct timeval period = clock_timeval(POLICY_INTERVAL_NS / 2);

    for (enum policy_condition condition = 0; condition < POLICY_CONDITION_COUNT; condition++) {
        bool is_used = false;
        for (size_t i = 0; i < policies->count; i++)
            is_used |= policy_has(&policies->list[i]->terms, condition);
        for (const uint16_t *id = condition_fields[condition]; is_used && *id != 0; id++)
            fields[settings.count++] = field_by_id(*id);
    }
    for (size_t i = 0; i < policies->count; i++) {
        struct lasting_name name = gpu_named(policies->list[i]->uuid);
        members_add(&gpus, &name);
    }
    policies->watch = policies->count > 0
                          ? member_watch_new(policies->loop, policies->engine, &gpus, &settings)
                          : NULL;
    member_watch_free(old);
    members_clear(&gpus);
    if (policies->count > 0)
        event_add(policies->tick, &period);
    else
        event_del(policies->tick);
    engine_show_change(policies->engine);
    judge(policies);
}

static void put(struct policies *policies, const char *uuid, const struct policy_terms *terms)
{
    size_t at = place_of(policies, uuid);

    if (at < policies->count) {
        free(policies->list[at]);
        policies->list[at] = policies->list[--policies->count];
    }
    if (policy_is_empty(terms))
        return;
    struct gpu_policy *policy = xcalloc(1, sizeof(*policy));
    TEXT_COPY(policy->uuid, uuid);
    policy->terms = *terms;
    policy->is_logged = policies->archive != NULL;
    policy->set_ns = clock_now_ns();
    policies->list[policies->count++] = policy;
}

struct policies *policies_new(struct event_base *loop, struct engine *engine,
                              struct archive *archive)
{
    struct policies *policies = xcalloc(1, sizeof(*policies));

    *policies = (struct policies){.loop = loop, .engine = engine, .archive = archive};
    policies->tick = event_new(loop, -1, EV_PERSIST, on_tick, policies);
    return policies;
}

void policies_free(struct policies *policies)
{
    while (policies->count > 0)
        free(policies->list[--policies->count]);
    member_watch_free(policies->watch);
    event_free(policies->tick);
    notice_log_clear(&policies->notices);
    free(policies);
}

/* What has been set since the start is newer than the file, and stays. */
void policies_take_up(struct policies *policies, const struct record_set *records)
{
    FOR_EACH(record, records->list) {
        if (record->kind == &policy_kind && policies->count < MAX_POLICIES &&
            place_of(policies, record->key) == policies->count)
            put(policies, record->key, record->body);
    }
    watch_anew(policies);
}

static bool has_part_of(const struct members *members, const struct gpu *gpu)
{
    FOR_EACH_WITHIN(entity, &gpu->entity) {
        if (members == NULL || members_include(members, entity))
            return true;
    }
    return false;
}

static void describe(const struct policies *policies, const char *uuid, const struct gpu *gpu,
                     struct arena *arena, doc_policies *list)
{
    struct doc_policy *out = ARRAY_ADD(arena, list);
    size_t at = place_of(policies, uuid);

    out->uuid = arena_text(arena, uuid);
    if (gpu != NULL)
        out->gpu = integer_if(true, gpu->id);
    if (at < policies->count)
        gpu_policy_describe(policies->list[at], arena, out);
}

doc_policies policies_describe(const struct policies *policies, const struct members *members,
                               struct arena *arena)
{
    doc_policies list = {0};

    FOR_EACH_GPU(gpu, policies->engine) {
        if (has_part_of(members, gpu))
            describe(policies, entity_uuid(&gpu->entity), gpu, arena, &list);
    }
    for (size_t i = 0; members == NULL && i < policies->count; i++) {
        if (find_gpu(policies, policies->list[i]->uuid) == NULL)
            describe(policies, policies->list[i]->uuid, NULL, arena, &list);
    }
    for (size_t i = 0; members != NULL && i < members->names.count; i++) {
        const struct lasting_name *name = &members->names.items[i];
        if (name->kind == ENTITY_GPU && find_gpu(policies, name->uuid) == NULL)
            describe(policies, name->uuid, NULL, arena, &list);
    }
    return list;
}

static bool check_room(const struct policies *policies, const doc_policies *chosen,
                       struct refusal *why)
{
    size_t count = policies->count;

    FOR_EACH(policy, *chosen) {
        if (policy->uuid[0] == '\0')
            return refusal_set(why, CODE_UNAVAILABLE, "GPU %u has not told its UUID yet",
                               (unsigned)policy->gpu.value);
        count += policy_is_empty(&policy->terms);
    }
    if (chosen->count == 0)
        return refusal_set(why, CODE_INVALID, "the group has no GPU");
    return count <= MAX_POLICIES ||
           refusal_set(why, CODE_LIMIT, "at most %d GPUs, past and present, can have a policy",
                       MAX_POLICIES);
}

bool policies_set(struct policies *policies, const struct members *members,
                  const struct policy_terms *terms, struct refusal *why)
{
    struct arena arena = {0};
    doc_policies chosen = policies_describe(policies, members, &arena);
    bool removes = policy_is_empty(terms), fits = removes || check_room(policies, &chosen, why);

    if (fits) {
        FOR_EACH(policy, chosen) {
            put(policies, policy->uuid, terms);
            if (policies->archive != NULL)
                archive_put(policies->archive, &policy_kind, policy->uuid, removes ? NULL : terms);
        }
        if (policies->archive != NULL)
            archive_commit(policies->archive);
        watch_anew(policies);
    }
    arena_free(&arena);
    return fits;
}

bool policies_have_begun(struct policies *policies)
{
    judge(policies);
    for (size_t i = 0; i < policies->count; i++) {
        if (gpu_policy_is_pending(policies->list[i]))
            return false;
    }
    return true;
}

struct doc_notices policies_notices(const struct policies *policies, struct optional_integer after,
                                    const doc_policies *described, struct arena *arena)
{
    return notice_log_read(&policies->notices, after, described, arena);
}
