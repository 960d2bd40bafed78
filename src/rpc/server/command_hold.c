/* pause, release, resume and restart. */
#include "rpc/server/command.h"

#include "base/clock.h"
#include "outputs/status/status.h"

enum {
    MAX_HOLD_SECONDS = 366 * 86400
};

struct signature {
    char text[48];
};

static struct signature signature_of(const struct call *call)
{
    const struct peer *peer = &call->session->peer;
    struct signature by;

    snprintf(by.text, sizeof(by.text), "uid %u, pid %d", peer->uid, peer->pid);
    return by;
}

static void report_holds(struct call *call)
{
    json_t *gpus = json_array();

    FOR_EACH_GPU(gpu, call->engine) {
        if (!call->gpus.has[gpu->id])
            continue;
        unsigned leases = holds_count_leases(call->session->control->holds, gpu->id);
        json_array_append_new(gpus, json_pack("{si ss si}", "gpu", (int)gpu->id, "hold",
                                              hold_name(gpu->monitor.hold), "leases", (int)leases));
    }
    json_object_set_new(call->reply, "gpus", gpus);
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
    const json_t *limit = json_object_get(call->request, "seconds");
    const json_t *lease = json_object_get(call->request, "lease");
    double seconds = json_number_value(limit);

    if (limit != NULL && (seconds <= 0 || seconds > MAX_HOLD_SECONDS)) {
        buffer_printf(&call->error, "\"seconds\" must be a number above 0 and up to %d",
                      MAX_HOLD_SECONDS);
        return;
    }
    if (lease != NULL && !json_is_boolean(lease)) {
        buffer_add(&call->error, "\"lease\" must be true or false");
        return;
    }
    struct signature by = signature_of(call);
    holds_add(call->session->control->holds, json_is_true(lease) ? call->session : NULL,
              &call->gpus, hold, limit != NULL ? clock_now_ns() + (int64_t)(seconds * 1e9) : NEVER,
              by.text);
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
    struct signature by = signature_of(call);

    holds_end_bare(call->session->control->holds, &call->gpus, by.text);
    report_holds(call);
}

void command_restart(struct call *call)
{
    struct signature by = signature_of(call);

    FOR_EACH_GPU(gpu, call->engine) {
        if (call->gpus.has[gpu->id])
            engine_restart(gpu, by.text);
    }
    if (call->gpus.all)
        engine_rediscover(call->engine);
    report_holds(call);
}
