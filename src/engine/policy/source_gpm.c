/* GPM: one window for each interval, and one a second while there is cause for suspicion. */
#include "base/clock.h"
#include "engine/policy/monitor_timing.h"
#include "engine/policy/source_policy.h"
#include "sources/nvidia/abi/nvml_abi.h"
#include "store/internal.h"

static bool should_serve(const struct monitor *monitor, const struct cell *cell)
{
    return cell->field->gpm_id != 0 && lane_was_never_supported(&monitor->lanes[SOURCE_GPM]) &&
           monitor->identity.architecture >= NVML_ARCH_HOPPER;
}

static bool has_work(const struct monitor *monitor)
{
    return has_due_cell(monitor, SOURCE_GPM);
}

static void ask_to_collect(struct monitor *monitor, int64_t now_ns, struct request *request)
{
    ask_for_window(monitor, SOURCE_GPM, now_ns, request);
}

static void opened(struct monitor *monitor, const struct reply *reply, int64_t now_ns)
{
    const struct view *view;
    int64_t window_ns = FIRST_WINDOW_NS;

    (void)reply;
    plan_first_collection(monitor, SOURCE_GPM, now_ns);
    LIST_FOREACH(view, &monitor->store->views, of_store)
        window_ns = min_i64(window_ns, view->shortest_ns);
    monitor->lanes[SOURCE_GPM].not_before_ns = now_ns + window_ns;
}

/* A GPM window costs four calls. This seldom, the next still comes before the last expires. */
static int64_t sparing_window_ns(const struct monitor *monitor)
{
    const struct view *view;
    int64_t shortest_ns = 60 * SECOND;

    LIST_FOREACH(view, &monitor->store->views, of_store) {
        for (size_t i = 0; i < view->count; i++) {
            if (view->entries[i].cell->source == SOURCE_GPM && !view->is_recorder)
                shortest_ns = min_i64(shortest_ns, view->entries[i].interval_ns);
        }
    }
    return shortest_ns * 5 / 3;
}

static void plan_next(struct monitor *monitor, int64_t now_ns)
{
    struct lane *lane = &monitor->lanes[SOURCE_GPM];

    if (driver_is_slow(monitor, now_ns) && !lane->liveness.doubting &&
        now_ns - lane->sent_ns >= SLOW_ROUND_NS)
        lane->not_before_ns = lane->sent_ns + sparing_window_ns(monitor);
    if (lane_is_wary(monitor, lane, now_ns) && lane->in_use)
        lane->collect_at_ns = store_next_on_grid(monitor->store, SECOND, now_ns);
}

const struct source_policy gpm_policy = {
    .should_serve = should_serve,
    .has_work = has_work,
    .ask_to_collect = ask_to_collect,
    .opened = opened,
    .plan_next = plan_next,
    .has_fallback = true,
    .has_long_windows = true,
};
