/* NVML's Xid events: one wait follows another. */
#include "engine/policy/monitor_failures.h"
#include "engine/policy/monitor_timing.h"
#include "engine/policy/source_policy.h"

static bool is_always_used(const struct monitor *monitor)
{
    return !is_instance(&monitor->identity);
}

static void opened(struct monitor *monitor, const struct reply *reply, int64_t now_ns)
{
    (void)reply;
    /* After repeated failures, only a wait that ends well proves anything. */
    if (monitor->lanes[SOURCE_EVENTS].recovery.failures <= 1)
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
