/* When each lane acts, what it asks for, and when readings grow too old. */
#include "engine/policy/monitor_timing.h"

#include "base/clock.h"
#include "engine/policy/monitor_refusals.h"
#include "store/internal.h"

#include <stdlib.h>
#include <string.h>

#define FIRST_WINDOW_NS SECOND
#define SECOND_LOOK_NS (500 * MS)
#define ALERT_NS (60 * SECOND)
#define SHORTEST_TURN_NS (300 * MS)
#define TURN_OVERHEAD_NS (250 * MS)
#define LEAST_GUEST_PATIENCE_NS (400 * MS)
#define RELAX_AFTER_NS (3600 * SECOND)

static bool serves(const struct cell *cell, enum source source)
{
    return cell->source == source && cell_is_watched(cell);
}

bool driver_is_slow(const struct monitor *monitor, int64_t now_ns)
{
    const struct lane *lane = &monitor->lanes[SOURCE_NVML];

    return lane->took_ns >= SLOW_ROUND_NS ||
           (lane->phase == LANE_COLLECTING && now_ns - lane->sent_ns >= SLOW_ROUND_NS);
}

static bool is_worth_asking(const struct cell *cell)
{
    return cell->unsupported == NULL || refusal_is_doubted(cell, cell->source);
}

static bool has_due_cell(const struct monitor *monitor, enum source source)
{
    for (size_t i = 0; i < monitor->store.cell_count; i++) {
        const struct cell *cell = monitor->store.cells[i];
        if (cell->source == source && cell->due && is_worth_asking(cell))
            return true;
    }
    return false;
}

static void make_due(struct monitor *monitor, enum source source, int64_t now_ns)
{
    for (size_t i = 0; i < monitor->store.cell_count; i++) {
        if (serves(monitor->store.cells[i], source))
            cell_ask_for_watchers(monitor->store.cells[i], now_ns);
    }
}

void monitor_want_utilisation(struct monitor *monitor, int64_t now_ns)
{
    cell_ask(store_find(&monitor->store, FIELD_GPU_UTIL), now_ns + SECOND);
}

/* Changing sets costs a tenth of a second, so each gets about two turns an interval. */
static int64_t turn_ns(const struct pm_state *pm)
{
    return max_i64(pm->interval_ns / (2 * (int64_t)pm->set_count), SHORTEST_TURN_NS);
}

static bool is_wary(const struct monitor *monitor, const struct lane *lane, int64_t now_ns)
{
    return lane->liveness.flat_when_idle || now_ns < monitor->alert_until_ns;
}

static void plan_decode(struct monitor *monitor, int64_t now_ns)
{
    struct pm_state *pm = &monitor->pm;
    const struct lane *lane = &monitor->lanes[SOURCE_PM];
    bool wary = is_wary(monitor, lane, now_ns) || now_ns < pm->opened_ns + 2 * FIRST_WINDOW_NS;
    int64_t every_ns = min_i64(pm->options.decode_every_ns, wary ? SECOND : NEVER);
    int64_t at_ns = store_next_on_grid(&monitor->store, every_ns, now_ns + every_ns / 3);

    if (pm->set_count > 1 && pm->turn_ends_ns == 0) {
        /* The first round is quick. Later turns vary, so as not to beat with a periodic load. */
        int64_t length_ns = turn_ns(pm) + turn_ns(pm) * (pm->turns * 7 % 5) / 20;
        pm->turn_ends_ns = now_ns + (pm->turns < pm->set_count ? SHORTEST_TURN_NS : length_ns);
    }
    monitor->lanes[SOURCE_PM].collect_at_ns =
        pm->set_count > 1 ? min_i64(at_ns, pm->turn_ends_ns) : at_ns;
}

void plan_first_collection(struct monitor *monitor, enum source source, int64_t now_ns)
{
    struct lane *lane = &monitor->lanes[source];
    const struct view *view;
    int64_t window_ns = FIRST_WINDOW_NS;

    make_due(monitor, source, now_ns);
    lane->collect_at_ns = lane->not_before_ns = now_ns;
    if (source == SOURCE_GPM) {
        LIST_FOREACH(view, &monitor->store.views, of_store)
            window_ns = min_i64(window_ns, view->interval_ns);
        lane->not_before_ns = now_ns + window_ns;
    } else if (source == SOURCE_PM) {
        monitor->pm.opened_ns = now_ns;
        monitor->pm.turns = 0;
        monitor->pm.turn_ends_ns = 0;
        plan_decode(monitor, now_ns);
    }
}

/* A GPM window costs four calls. This seldom, the next still comes before the last expires. */
static int64_t sparing_window_ns(const struct monitor *monitor)
{
    const struct view *view;
    int64_t shortest_ns = 60 * SECOND;

    LIST_FOREACH(view, &monitor->store.views, of_store) {
        for (size_t i = 0; i < view->count; i++) {
            if (view->entries[i].cell->source == SOURCE_GPM)
                shortest_ns = min_i64(shortest_ns, view->interval_ns);
        }
    }
    return shortest_ns * 5 / 3;
}

void plan_next_collection(struct monitor *monitor, enum source source, int64_t now_ns)
{
    struct lane *lane = &monitor->lanes[source];

    lane->collect_at_ns = NEVER;
    if (source == SOURCE_GPM && driver_is_slow(monitor, now_ns) && !lane->liveness.doubting &&
        now_ns - lane->sent_ns >= SLOW_ROUND_NS)
        lane->not_before_ns = lane->sent_ns + sparing_window_ns(monitor);
    if (source == SOURCE_PM)
        plan_decode(monitor, now_ns);
    else if (source == SOURCE_EVENTS)
        lane->collect_at_ns = now_ns;
    else if (source == SOURCE_GPM && is_wary(monitor, lane, now_ns))
        lane->collect_at_ns = store_next_on_grid(&monitor->store, SECOND, now_ns);
    /* The delay varies, so that the looks do not all fall between a periodic load's bursts. */
    if (lane->liveness.doubting)
        lane->collect_at_ns =
            min_i64(lane->collect_at_ns, now_ns + SECOND_LOOK_NS - lane->serial * 3 % 7 * 37 * MS);
    /* Values are withheld until the look that settles the doubt, so that one is not put off. */
    if (lane->liveness.doubting && liveness_doubt_ends_ns(&lane->liveness) > now_ns)
        lane->collect_at_ns = min_i64(lane->collect_at_ns, liveness_doubt_ends_ns(&lane->liveness));
    /* A field that failed, or a rate that needs a second total, need not wait a whole interval. */
    if (lane->failed_rounds > 0)
        lane->collect_at_ns = min_i64(
            lane->collect_at_ns, now_ns + backoff_ns(lane->failed_rounds, SECOND, 600 * SECOND));
}

/* A storm of Xids must not become a storm of driver calls. */
static int64_t next_alert_ns(const struct monitor *monitor)
{
    return monitor->alert_until_ns - ALERT_NS + SECOND;
}

void monitor_alert(struct monitor *monitor, int64_t now_ns)
{
    monitor->alert_is_put_off = now_ns < next_alert_ns(monitor);
    if (monitor->alert_is_put_off)
        return;
    monitor->alert_until_ns = now_ns + ALERT_NS;
    make_due(monitor, SOURCE_NVML, now_ns);
    for (enum source source = SOURCE_GPM; source <= SOURCE_PM; source++) {
        monitor->lanes[source].collect_at_ns = now_ns;
        liveness_distrust(&monitor->lanes[source].liveness);
    }
}

void monitor_collect_now(struct monitor *monitor, enum source source, int64_t now_ns)
{
    struct lane *lane = &monitor->lanes[source];

    make_due(monitor, source, now_ns);
    lane->collect_at_ns = min_i64(lane->collect_at_ns, now_ns);
    /* Its fields may all be ones that need no call. */
    monitor->mig.layout_is_due |= source == SOURCE_NVML;
}

static int64_t expiry_ns(const struct monitor *monitor, const struct view_entry *entry)
{
    const struct pm_state *pm = &monitor->pm;
    bool rotates =
        entry->reading.source == SOURCE_PM && pm->set_count > 1 && pm->interval_ns != NEVER;

    return entry_expiry_ns(entry, rotates ? (turn_ns(pm) + TURN_OVERHEAD_NS) * pm->set_count : 0);
}

static const struct reason *why_expired(const struct lane *lane, int64_t now_ns)
{
    /* Whether that is a hang is for the supervisor to find out. */
    if (lane->phase == LANE_COLLECTING && now_ns - lane->sent_ns >= SECOND / 2)
        return reason_of_cause(CAUSE_DRIVER_LATE,
                               "the driver has not answered in time for a fresh reading");
    return reason_of(STATUS_PENDING, "the last reading has expired, and the next has not come");
}

void monitor_tick(struct monitor *monitor, int64_t now_ns)
{
    struct view *view;

    refusals_expire(monitor, now_ns);
    if (monitor->alert_is_put_off)
        monitor_alert(monitor, now_ns);
    LIST_FOREACH(view, &monitor->store.views, of_store) {
        for (size_t i = 0; i < view->count; i++) {
            struct view_entry *entry = &view->entries[i];
            if (now_ns >= expiry_ns(monitor, entry))
                entry_expire(entry, why_expired(&monitor->lanes[entry->reading.source], now_ns));
        }
        view_tick(&monitor->store, view, now_ns);
    }
    if (monitor->pm.overflows > 0 && now_ns - monitor->pm.overflow_ns > RELAX_AFTER_NS) {
        monitor->pm.overflows--;
        monitor->pm.overflow_ns = now_ns;
        monitor_refresh(monitor);
    }
}

static bool is_outdated(const struct monitor *monitor, enum source source)
{
    return source == SOURCE_PM && monitor->pm.signature != monitor->pm.open_signature;
}

static int64_t lane_due_ns(const struct monitor *monitor, enum source source)
{
    const struct lane *lane = &monitor->lanes[source];

    if (lane_is_waiting(lane))
        return NEVER;
    if (lane->phase == LANE_CLOSED)
        return lane->needs_new_worker ? 0 : lane->wanted ? lane->open_at_ns : NEVER;
    if (!lane->wanted || lane->must_close || is_outdated(monitor, source))
        return 0;
    if ((source != SOURCE_PM && has_due_cell(monitor, source)) ||
        (source == SOURCE_NVML && monitor->mig.layout_is_due))
        return lane->not_before_ns;
    return max_i64(lane->collect_at_ns, lane->not_before_ns);
}

int64_t monitor_wake_ns(const struct monitor *monitor)
{
    const struct view *view;
    int64_t wake_ns = monitor->refusals_wake_ns;

    if (monitor->alert_is_put_off)
        wake_ns = min_i64(wake_ns, next_alert_ns(monitor));
    for (enum source source = 0; source < SOURCE_COUNT; source++)
        wake_ns = min_i64(wake_ns, lane_due_ns(monitor, source));
    LIST_FOREACH(view, &monitor->store.views, of_store) {
        wake_ns = min_i64(wake_ns, view->due_ns);
        for (size_t i = 0; i < view->count; i++)
            wake_ns = min_i64(wake_ns, expiry_ns(monitor, &view->entries[i]));
    }
    return wake_ns;
}

/* A profiling window always covers every field. */
static void list_window_fields(struct monitor *monitor, enum source source, struct request *request)
{
    for (size_t i = 0; i < monitor->store.cell_count; i++) {
        struct cell *cell = monitor->store.cells[i];
        if ((cell->source == source || refusal_is_doubted(cell, source)) && cell_is_watched(cell) &&
            request->field_count < REQUEST_MAX_FIELDS)
            request->fields[request->field_count++] = cell->field->id;
        cell->due &= cell->source != source;
    }
}

static int by_urgency(const void *first, const void *second)
{
    const struct cell *a = *(struct cell *const *)first, *b = *(struct cell *const *)second;

    if (a->sent_by_ns != b->sent_by_ns)
        return a->sent_by_ns < b->sent_by_ns ? -1 : 1;
    /* The oldest first, so that a slow driver serves every field at the same pace. */
    if (a->latest.at_ns != b->latest.at_ns)
        return a->latest.at_ns < b->latest.at_ns ? -1 : 1;
    return a->field->id - b->field->id;
}

/* One interval more or less does not let a reading expire. */
static int64_t guest_patience_ns(const struct monitor *monitor)
{
    const struct view *view;
    int64_t shortest_ns = 60 * SECOND;

    LIST_FOREACH(view, &monitor->store.views, of_store) {
        if (!view->is_guest)
            shortest_ns = min_i64(shortest_ns, view->interval_ns);
    }
    return max_i64(shortest_ns, LEAST_GUEST_PATIENCE_NS);
}

/* Device fields are read when due, the most urgent first. Missing ones get any time that is left.
 */
static void list_device_fields(struct monitor *monitor, struct request *request)
{
    struct cell *listed[REQUEST_MAX_FIELDS];
    size_t count = 0;

    for (size_t i = 0; i < monitor->store.cell_count && count < REQUEST_MAX_FIELDS; i++) {
        struct cell *cell = monitor->store.cells[i];
        if (cell->source != SOURCE_NVML)
            continue;
        if (is_worth_asking(cell) &&
            (cell->due || (cell->latest.status != STATUS_OK && cell_is_watched(cell))))
            listed[count++] = cell;
        cell->sent_by_ns = cell->due && is_worth_asking(cell) ? cell->due_by_ns : NEVER;
        cell->due = false;
    }
    qsort(listed, count, sizeof(struct cell *), by_urgency);
    for (size_t i = 0; i < count; i++) {
        request->fields[request->field_count++] = listed[i]->field->id;
        request->guest_count += listed[i]->sent_by_ns >= GUEST_DELAY_NS;
    }
    request->guest_patience_ns = guest_patience_ns(monitor);
}

static void ask_to_collect(struct monitor *monitor, enum source source, int64_t now_ns,
                           struct request *request)
{
    struct pm_state *pm = &monitor->pm;
    struct lane *lane = &monitor->lanes[source];

    liveness_begin_window(&lane->liveness);
    request->kind = REQUEST_COLLECT;
    request->closer_look = lane->liveness.doubting;
    request->after_stall =
        lane->liveness.doubting && lane->failure != NULL && lane->failure->status == STATUS_STALLED;
    if (source != SOURCE_NVML) {
        list_window_fields(monitor, source, request);
    } else {
        list_device_fields(monitor, request);
        request->read_layout = monitor->mig.layout_is_due;
        monitor->mig.layout_is_due = false;
    }
    if (source == SOURCE_GPM || source == SOURCE_PM)
        monitor_want_utilisation(monitor, now_ns);
    if (source == SOURCE_PM && pm->set_count > 1 && now_ns >= pm->turn_ends_ns) {
        request->rotate = true;
        pm->turns++;
        pm->turn_ends_ns = 0;
    }
}

static void ask_to_open(struct monitor *monitor, enum source source, int64_t now_ns,
                        struct request *request)
{
    request->kind = REQUEST_OPEN;
    if (source != SOURCE_PM)
        return;
    request->pm = monitor->pm.options;
    monitor->pm.open_signature = monitor->pm.signature;
    list_window_fields(monitor, source, request);
    monitor_want_utilisation(monitor, now_ns);
}

enum action monitor_next(struct monitor *monitor, enum source source, int64_t now_ns,
                         struct request *request)
{
    struct lane *lane = &monitor->lanes[source];

    if (now_ns < lane_due_ns(monitor, source))
        return ACTION_NONE;
    if (lane->phase == LANE_CLOSED && lane->needs_new_worker) {
        lane->needs_new_worker = false;
        return ACTION_NEW_WORKER;
    }
    memset(request, 0, sizeof(*request));
    request->serial = ++lane->serial;
    request->gpu = monitor->identity;
    /* Only the end of a wait shows that Xids can be had again, so that wait must be a short one. */
    request->driver_is_slow = lane->sent_as_slow =
        driver_is_slow(monitor, now_ns) && (source != SOURCE_EVENTS || lane->failure == NULL);
    lane->sent_ns = now_ns;
    if (lane->phase == LANE_CLOSED) {
        ask_to_open(monitor, source, now_ns, request);
        lane->phase = LANE_OPENING;
    } else if (!lane->wanted || lane->must_close || is_outdated(monitor, source)) {
        request->kind = REQUEST_CLOSE;
        lane->phase = LANE_CLOSING;
    } else {
        ask_to_collect(monitor, source, now_ns, request);
        lane->phase = LANE_COLLECTING;
    }
    return ACTION_SEND;
}
