#include "rpc/server/record_call.h"

#include "base/clock.h"
#include "services/health/service.h"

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

bool control_is_starting(const struct control *control)
{
    return is_discovering(control->engine) || health_is_catching_up(control->engine) ||
           archive_is_awaited(control->records->archive);
}

/* What is not in memory may be in the file. */
static void doubt_absence(struct call *call)
{
    struct refusal absence = call->refusal;

    if (absence.code == CODE_NOT_FOUND && archive_is_unread(records_of(call)->archive))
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
    call->reply.warning = arena_text(&call->reply.arena, trouble.data);
    buffer_free(&trouble);
    return true;
}

static bool finish_running(struct call *call, bool late)
{
    if (call->refusal.code == CODE_NONE && call->steps.wait != NULL &&
        !call->steps.wait(call, late))
        return false;
    if (call->refusal.code != CODE_NONE || !call->steps.changes)
        return true;
    call->steps.mark = archive_mark(records_of(call)->archive);
    call->steps.since_ns = clock_now_ns();
    call->finish = finish_saving;
    return finish_saving(call, late);
}

static bool finish_discovery(struct call *call, bool late)
{
    if (control_is_starting(call->session->control) &&
        clock_now_ns() - call->steps.since_ns < DISCOVERY_WAIT_NS)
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

struct group *call_group(struct call *call)
{
    return groups_find(records_of(call)->groups, call->request.group.id, &call->refusal);
}

struct group *call_own_group(struct call *call)
{
    struct group *group = call_group(call);

    return group != NULL && owner_check(group_owner(group), asker_of(call), "group", &call->refusal)
               ? group
               : NULL;
}
