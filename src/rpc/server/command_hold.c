/* pause, release, resume and restart. */
#include "rpc/server/command.h"

#include "base/clock.h"

enum {
    MAX_HOLD_SECONDS = 366 * 86400
};

static void report_holds(struct call *call)
{
    FOR_EACH_GPU(gpu, call->engine) {
        if (!call->gpus.has[gpu->id])
            continue;
        unsigned leases = holds_count_leases(call->session->control->holds, gpu->id);
        *ARRAY_ADD(&call->reply.arena, &call->reply.holds) =
            (struct rpc_hold){gpu->id, gpu->monitor.hold, leases};
    }
}

static bool finish_hold(struct call *call, bool late)
{
    FOR_EACH_GPU(gpu, call->engine) {
        if (!call->gpus.has[gpu->id] || engine_is_settled(gpu))
            continue;
        if (late)
            buffer_printf(&call->error,
                          "timed out: the driver has not let go of GPU %u, and the engine keeps "
                          "trying; see `warpgauge doctor`",
                          gpu->id);
        return late;
    }
    report_holds(call);
    return true;
}

static void start_hold(struct call *call, enum hold hold)
{
    struct optional_real seconds = call->request.hold.seconds;

    if (seconds.known && (seconds.value <= 0 || seconds.value > MAX_HOLD_SECONDS)) {
        buffer_printf(&call->error, "\"seconds\" must be a number above 0 and up to %d",
                      MAX_HOLD_SECONDS);
        return;
    }
    struct peer_name by = peer_name(&call->session->peer);
    holds_add(call->session->control->holds, call->request.hold.lease ? call->session : NULL,
              &call->gpus, hold,
              seconds.known ? clock_now_ns() + (int64_t)(seconds.value * 1e9) : NEVER, by.text);
    call->finish = finish_hold;
}

void command_pause(struct call *call)
{
    start_hold(call, HOLD_PAUSED);
}

void command_release(struct call *call)
{
    start_hold(call, HOLD_RELEASED);
}

void command_resume(struct call *call)
{
    struct peer_name by = peer_name(&call->session->peer);

    holds_end_bare(call->session->control->holds, &call->gpus, by.text);
    report_holds(call);
}

void command_restart(struct call *call)
{
    struct peer_name by = peer_name(&call->session->peer);

    FOR_EACH_GPU(gpu, call->engine) {
        if (call->gpus.has[gpu->id])
            engine_restart(gpu, by.text);
    }
    if (call->gpus.all)
        engine_rediscover(call->engine);
    report_holds(call);
}
