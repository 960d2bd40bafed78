/* Counter sampling: its session's options, when to decode, whose turn it is, and overflows. */
#include "base/clock.h"
#include "engine/policy/monitor_failures.h"
#include "engine/policy/monitor_timing.h"
#include "engine/policy/source_policy.h"
#include "store/internal.h"

#include <string.h>

#define PM_BUFFER_BYTES (8 * MIB)
#define SHORTEST_TURN_NS (300 * MS)
#define TURN_OVERHEAD_NS (250 * MS)
#define RELAX_AFTER_NS (3600 * SECOND)

/*
 * Twice an interval, so that silence is noticed within one. A decode costs as much as ten samples,
 * so long intervals get fewer, unless the buffer has been too small.
 */
static int64_t decode_every_ns(const struct pm_state *pm)
{
    if (pm->interval_ns > 10 * SECOND && pm->overflows == 0)
        return min_i64(pm->interval_ns / 10, 3 * SECOND);
    return max_i64(min_i64(pm->interval_ns / 2, SECOND), 50 * MS);
}

/* A session must be rebuilt when its fields or options change. */
static void refresh(struct monitor *monitor)
{
    struct pm_state *pm = &monitor->pm;

    pm->interval_ns = NEVER;
    pm->signature = 0;
    for (size_t i = 0; i < monitor->store->cell_count; i++) {
        const struct cell *cell = monitor->store->cells[i];
        const struct view_entry *entry;
        if (cell->source != SOURCE_PM || !cell_is_watched(cell))
            continue;
        pm->signature = pm->signature * 1000003 + cell->field->id;
        LIST_FOREACH(entry, &cell->watchers, of_cell) {
            if (!entry->view->never_samples)
                pm->interval_ns = min_i64(pm->interval_ns, entry->interval_ns);
        }
    }
    pm->options = (struct pm_options){.decode_every_ns = decode_every_ns(pm),
                                      .buffer_bytes = PM_BUFFER_BYTES,
                                      .force_sysclk = monitor->settings.force_sysclk};
    pm->overflows =
        relieve_overflow(&pm->options, pm->overflows, monitor->settings.buffer_cap_bytes);
    pm->signature = pm->signature * 1000003 + (uint64_t)pm->options.decode_every_ns;
    pm->signature = pm->signature * 1000003 + pm->options.buffer_bytes + pm->options.apart;
}

static void tick(struct monitor *monitor, int64_t now_ns)
{
    struct pm_state *pm = &monitor->pm;

    if (pm->overflows > 0 && now_ns - pm->overflow_ns > RELAX_AFTER_NS) {
        pm->overflows--;
        pm->overflow_ns = now_ns;
        monitor_refresh(monitor);
    }
}

static bool is_outdated(const struct monitor *monitor)
{
    return monitor->pm.signature != monitor->pm.open_signature;
}

/* Changing sets costs a tenth of a second, so each gets about two turns an interval. */
static int64_t turn_ns(const struct pm_state *pm)
{
    return max_i64(pm->interval_ns / (2 * (int64_t)pm->set_count), SHORTEST_TURN_NS);
}

static int64_t round_ns(const struct monitor *monitor)
{
    const struct pm_state *pm = &monitor->pm;
    bool rotates = pm->set_count > 1 && pm->interval_ns != NEVER;

    return rotates ? (turn_ns(pm) + TURN_OVERHEAD_NS) * pm->set_count : 0;
}

static void plan_decode(struct monitor *monitor, int64_t now_ns)
{
    struct pm_state *pm = &monitor->pm;
    const struct lane *lane = &monitor->lanes[SOURCE_PM];
    bool wary = lane_is_wary(monitor, lane, now_ns) || now_ns < pm->opened_ns + 2 * FIRST_WINDOW_NS;
    int64_t every_ns = min_i64(pm->options.decode_every_ns, wary ? SECOND : NEVER);
    int64_t at_ns = store_next_on_grid(monitor->store, every_ns, now_ns + every_ns / 3);

    if (pm->set_count > 1 && pm->turn_ends_ns == 0) {
        /* The first round is quick. Later turns vary, so as not to beat with a periodic load. */
        int64_t length_ns = turn_ns(pm) + turn_ns(pm) * (pm->turns * 7 % 5) / 20;
        pm->turn_ends_ns = now_ns + (pm->turns < pm->set_count ? SHORTEST_TURN_NS : length_ns);
    }
    monitor->lanes[SOURCE_PM].collect_at_ns =
        pm->set_count > 1 ? min_i64(at_ns, pm->turn_ends_ns) : at_ns;
}

static void ask_to_open(struct monitor *monitor, int64_t now_ns, struct request *request)
{
    request->pm = monitor->pm.options;
    monitor->pm.open_signature = monitor->pm.signature;
    ask_for_window(monitor, SOURCE_PM, now_ns, request);
}

static void ask_to_collect(struct monitor *monitor, int64_t now_ns, struct request *request)
{
    struct pm_state *pm = &monitor->pm;

    ask_for_window(monitor, SOURCE_PM, now_ns, request);
    if (pm->set_count > 1 && now_ns >= pm->turn_ends_ns) {
        request->rotate = true;
        pm->turns++;
        pm->turn_ends_ns = 0;
    }
}

static void opened(struct monitor *monitor, const struct reply *reply, int64_t now_ns)
{
    struct pm_state *pm = &monitor->pm;

    TEXT_COPY(pm->chip, reply->chip);
    pm->set_count = reply->set_count;
    pm->opened_ns = now_ns;
    pm->turns = 0;
    pm->turn_ends_ns = 0;
    plan_first_collection(monitor, SOURCE_PM, now_ns);
    plan_decode(monitor, now_ns);
}

static bool collected(struct monitor *monitor, const struct reply *reply)
{
    monitor->pm.set_count = reply->set_count;
    return false;
}

/* An overflow is the load's doing, so a new worker is the last thing to try, not the second. */
static void take_overflow(struct monitor *monitor, const struct reason *why, int64_t now_ns)
{
    struct pm_state *pm = &monitor->pm;
    struct lane *lane = &monitor->lanes[SOURCE_PM];
    unsigned before = pm->overflows++;
    struct remedy remedy = {0};

    pm->overflow_ns = now_ns;
    lane_note_failure(monitor, SOURCE_PM, why, now_ns);
    monitor_refresh(monitor);
    if (pm->overflows == before) {
        remedy = recovery_decide(&lane->recovery, why->status, now_ns);
        remedy.new_worker &= lane->recovery.failures % 8 == 0;
    }
    lane_apply(monitor, SOURCE_PM, remedy, why->status, now_ns);
}

static void failed(struct monitor *monitor, const struct reply *reply, int64_t now_ns)
{
    if (reply->overflow)
        take_overflow(monitor, reason_intern(&reply->why), now_ns);
    else
        lane_fail(monitor, SOURCE_PM, reason_intern(&reply->why), now_ns);
}

/* Asking costs a new session, and what our own plan refuses it would refuse again. */
static int64_t refused_until_ns(const struct monitor *monitor, const struct cell *cell,
                                const struct reason *why, int64_t usual_ns, int64_t now_ns)
{
    (void)monitor;
    if (why->code == 0)
        return NEVER;
    return cell->has_worked ? usual_ns : max_i64(usual_ns, now_ns + 60 * SECOND);
}

const struct source_policy pm_policy = {
    .refresh = refresh,
    .tick = tick,
    .is_outdated = is_outdated,
    .round_ns = round_ns,
    .ask_to_open = ask_to_open,
    .ask_to_collect = ask_to_collect,
    .opened = opened,
    .collected = collected,
    .failed = failed,
    .plan_next = plan_decode,
    .refused_until_ns = refused_until_ns,
    .asks_by_reopening = true,
    .counts_drops = true,
};
