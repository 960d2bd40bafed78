#include "rpc/server/record_call.h"

#include "base/clock.h"
#include "codec/json_text.h"
#include "services/health/service.h"

#include <inttypes.h>
#include <string.h>

/* Together with a wait for fresh readings, these fit in the time that a call may take. */
#define DISCOVERY_WAIT_NS (5 * SECOND)
#define DISK_WAIT_NS (2 * SECOND)

static bool is_discovering(const struct engine *engine)
{
    const struct driver_state *driver = engine_driver(engine);

    FOR_EACH_GPU(gpu, engine) {
        if (!monitor_is_identified(&gpu->monitor) &&
            gpu->monitor.lanes[SOURCE_NVML].failure == NULL)
            return true;
    }
    if (driver->why != NULL)
        return driver->why->status == STATUS_PENDING;
    return !gpus_are_listed(engine);
}

/* What is not in memory may be in the file. */
static void doubt_absence(struct call *call)
{
    struct refusal absence = call->refusal;

    if (absence.code != NULL && strcmp(absence.code, CODE_NOT_FOUND) == 0 &&
        archive_is_unread(records_of(call)->archive))
        refusal_set(&call->refusal, CODE_UNAVAILABLE,
                    "%.160s, unless in the job file, which cannot be read; see warpgauge doctor",
                    absence.text);
}

static bool finish_saving(struct call *call, bool late)
{
    struct buffer trouble = {0};

    if (!archive_has_reached(records_of(call)->archive, call->steps.mark, &trouble)) {
        if (!late && clock_now_ns() - call->steps.since_ns < DISK_WAIT_NS)
            return false;
        buffer_add(&trouble, "the change is in force, but the disk has not taken it yet");
    }
    if (trouble.length > 0)
        json_object_set_new(call->reply, "warning", json_text(trouble.data));
    buffer_free(&trouble);
    return true;
}

static bool finish_running(struct call *call, bool late)
{
    if (call->refusal.code == NULL && call->steps.wait != NULL && !call->steps.wait(call, late))
        return false;
    if (call->refusal.code != NULL || !call->steps.changes)
        return true;
    call->steps.mark = archive_mark(records_of(call)->archive);
    call->steps.since_ns = clock_now_ns();
    call->finish = finish_saving;
    return finish_saving(call, late);
}

static bool finish_discovery(struct call *call, bool late)
{
    bool is_starting = is_discovering(call->engine) || health_is_catching_up(call->engine) ||
                       archive_is_awaited(records_of(call)->archive);

    if (is_starting && clock_now_ns() - call->steps.since_ns < DISCOVERY_WAIT_NS)
        return false;
    call->steps.since_ns = clock_now_ns();
    call->finish = finish_running;
    call->steps.run(call);
    doubt_absence(call);
    return finish_running(call, late);
}

void record_call_start(struct call *call, void (*run)(struct call *call), bool changes)
{
    call->steps.run = run;
    call->steps.changes = changes;
    call->steps.since_ns = clock_now_ns();
    call->finish = finish_discovery;
}

bool call_integer(struct call *call, const char *key, int64_t min, int64_t max, int64_t *out)
{
    const json_t *value = json_object_get(call->request, key);

    *out = json_integer_value(value);
    return (json_is_integer(value) && *out >= min && *out <= max) ||
           refusal_set(&call->refusal, CODE_INVALID,
                       "\"%s\" must be a whole number from %" PRId64 " to %" PRId64, key, min, max);
}

bool call_optional_integer(struct call *call, const char *key, int64_t min, int64_t max,
                           int64_t *out)
{
    return json_object_get(call->request, key) == NULL || call_integer(call, key, min, max, out);
}

struct group *call_group(struct call *call, const char *key)
{
    int64_t id;

    if (!call_integer(call, key, 0, INT64_MAX, &id))
        return NULL;
    return groups_find(records_of(call)->groups, id, &call->refusal);
}

struct group *call_own_group(struct call *call, const char *key)
{
    struct group *group = call_group(call, key);

    return group != NULL && owner_check(group_owner(group), asker_of(call), "group", &call->refusal)
               ? group
               : NULL;
}
