/* NVML's Xid events: one wait follows another. */
#include "base/clock.h"
#include "engine/policy/monitor_failures.h"
#include "engine/policy/monitor_timing.h"
#include "engine/policy/source_policy.h"

static bool is_always_used(const struct monitor *monitor)
{
    return !is_instance(&monitor->identity);
}

static void opened(struct monitor *monitor, const struct reply *reply, int64_t now_ns)
{
    const struct lane *lane = &monitor->lanes[SOURCE_EVENTS];
    bool wait_never_ended =
        lane_lost_its_worker(lane) && lane->failed_ns - lane->failed_request_ns >= XID_WAIT_MS * MS;

    (void)reply;
    /* After that, or after repeated failures, only a wait that ends well proves anything. */
    if (lane->recovery.failures <= 1 && !wait_never_ended)
        lane_succeed(monitor, SOURCE_EVENTS, now_ns);
    plan_first_collection(monitor, SOURCE_EVENTS, now_ns);
}

static void plan_next(struct monitor *monitor, int64_t now_ns)
{
    monitor->lanes[SOURCE_EVENTS].collect_at_ns = now_ns;
}

const struct source_policy events_policy = {
    .is_always_used = is_always_used,
    .opened = opened,
    .plan_next = plan_next,
};
