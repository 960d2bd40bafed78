/* When each lane acts, what it asks for, and when readings grow too old. */
#include "engine/policy/monitor_timing.h"

#include "base/clock.h"
#include "engine/policy/monitor_refusals.h"
#include "engine/policy/source_policy.h"
#include "store/internal.h"

#include <string.h>

#define SECOND_LOOK_NS (500 * MS)
#define ALERT_NS (60 * SECOND)
#define LONGEST_RECORDER_REST_NS (30 * SECOND)

enum {
    RECORDER_SHARE = 10 /* of a slow driver's time, it takes a tenth */
};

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

bool is_worth_asking(const struct cell *cell)
{
    return cell->unsupported == NULL || refusal_is_doubted(cell, cell->source);
}

bool has_due_cell(const struct monitor *monitor, enum source source)
{
    for (size_t i = 0; i < monitor->store->cell_count; i++) {
        const struct cell *cell = monitor->store->cells[i];
        if (cell->source == source && cell->due && is_worth_asking(cell))
            return true;
    }
    return false;
}

struct view *recorder_view(const struct monitor *monitor)
{
    struct view *view;

    LIST_FOREACH(view, &monitor->store->views, of_store) {
        if (view->is_recorder)
            break;
    }
    return view;
}

/* Whether the recorder alone has brought the lane's next round about, with nothing in doubt. */
static bool is_for_recorder(const struct monitor *monitor, enum source source, int64_t now_ns)
{
    const struct lane *lane = &monitor->lanes[source];

    if (now_ns >= lane->collect_at_ns || lane->failure != NULL || lane->failed_rounds > 0 ||
        lane->checking || lane->liveness.doubting || source_rows[source].takes_counters ||
        (source_rows[source].is_device && monitor->mig.layout_is_due))
        return false;
    for (size_t i = 0; i < monitor->store->cell_count; i++) {
        const struct cell *cell = monitor->store->cells[i];
        if (cell->source == source && cell->due && !cell->is_due_for_recorder &&
            is_worth_asking(cell))
            return false;
    }
    return true;
}

static void spare_slow_driver(const struct monitor *monitor)
{
    const struct lane *lane = &monitor->lanes[SOURCE_NVML];

    if (lane->took_ns < SECOND / 4 || lane->phase != LANE_READY || !lane->sent_for_recorder)
        return;
    struct view *view = recorder_view(monitor);
    int64_t until_ns =
        lane->sent_ns + min_i64(RECORDER_SHARE * lane->took_ns, LONGEST_RECORDER_REST_NS);
    if (view != NULL && view->due_ns < until_ns)
        view_end_intervals_at(view, store_next_on_grid(monitor->store, SECOND, until_ns));
}

static void make_due(struct monitor *monitor, enum source source, int64_t now_ns)
{
    for (size_t i = 0; i < monitor->store->cell_count; i++) {
        if (serves(monitor->store->cells[i], source))
            cell_ask_for_watchers(monitor->store->cells[i], now_ns);
    }
}

void monitor_want_utilisation(struct monitor *monitor, int64_t now_ns)
{
    cell_ask(store_find(monitor->store, FIELD_GPU_UTIL), now_ns + SECOND);
}

bool lane_is_wary(const struct monitor *monitor, const struct lane *lane, int64_t now_ns)
{
    return lane->liveness.flat_when_idle || now_ns < monitor->alert_until_ns;
}

void plan_first_collection(struct monitor *monitor, enum source source, int64_t now_ns)
{
    make_due(monitor, source, now_ns);
    monitor->lanes[source].collect_at_ns = monitor->lanes[source].not_before_ns = now_ns;
}

void plan_next_collection(struct monitor *monitor, enum source source, int64_t now_ns)
{
    struct lane *lane = &monitor->lanes[source];

    lane->collect_at_ns = NEVER;
    if (policy_of(source)->plan_next != NULL)
        policy_of(source)->plan_next(monitor, now_ns);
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
    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        if (!source_rows[source].is_profiling)
            continue;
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
    monitor->mig.layout_is_due |= source_rows[source].is_device;
}

/* Whether a source is late counts only for a tick. */
static void list_paces(const struct monitor *monitor, int64_t now_ns,
                       struct source_pace paces[SOURCE_COUNT])
{
    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        const struct source_policy *policy = policy_of(source);
        const struct lane *lane = &monitor->lanes[source];
        paces[source].round_ns = policy->round_ns != NULL ? policy->round_ns(monitor) : 0;
        paces[source].is_late =
            lane->phase == LANE_COLLECTING && now_ns - lane->sent_ns >= SECOND / 2;
    }
}

void monitor_tick(struct monitor *monitor, int64_t now_ns)
{
    struct source_pace paces[SOURCE_COUNT];

    refusals_expire(monitor, now_ns);
    if (monitor->alert_is_put_off)
        monitor_alert(monitor, now_ns);
    spare_slow_driver(monitor);
    list_paces(monitor, now_ns, paces);
    store_tick(monitor->store, paces, now_ns);
    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        if (policy_of(source)->tick != NULL)
            policy_of(source)->tick(monitor, now_ns);
    }
}

static bool is_to_close(const struct monitor *monitor, enum source source)
{
    const struct source_policy *policy = policy_of(source);
    const struct lane *lane = &monitor->lanes[source];

    return !lane->wanted || lane->must_close ||
           (policy->is_outdated != NULL && policy->is_outdated(monitor));
}

static int64_t lane_due_ns(const struct monitor *monitor, enum source source)
{
    const struct lane *lane = &monitor->lanes[source];

    if (lane_is_waiting(lane))
        return NEVER;
    if (lane->phase == LANE_CLOSED)
        return lane->needs_new_worker ? 0 : lane->wanted ? lane->open_at_ns : NEVER;
    if (is_to_close(monitor, source))
        return 0;
    if (policy_of(source)->has_work != NULL && policy_of(source)->has_work(monitor))
        return lane->not_before_ns;
    return max_i64(lane->collect_at_ns, lane->not_before_ns);
}

int64_t monitor_wake_ns(const struct monitor *monitor)
{
    struct source_pace paces[SOURCE_COUNT];
    int64_t wake_ns = monitor->refusals_wake_ns;

    if (monitor->alert_is_put_off)
        wake_ns = min_i64(wake_ns, next_alert_ns(monitor));
    for (enum source source = 0; source < SOURCE_COUNT; source++)
        wake_ns = min_i64(wake_ns, lane_due_ns(monitor, source));
    list_paces(monitor, 0, paces);
    return min_i64(wake_ns, store_wake_ns(monitor->store, paces));
}

void ask_for_window(struct monitor *monitor, enum source source, int64_t now_ns,
                    struct request *request)
{
    for (size_t i = 0; i < monitor->store->cell_count; i++) {
        struct cell *cell = monitor->store->cells[i];
        if ((cell->source == source || refusal_is_doubted(cell, source)) && cell_is_watched(cell) &&
            request->field_count < REQUEST_MAX_FIELDS)
            request->fields[request->field_count++] = cell->field->id;
        cell->due &= cell->source != source;
        if (cell->source == source)
            cell->was_read_for_recorder = request->for_recorder;
    }
    if (!request->for_recorder) /* which reads it anyway */
        monitor_want_utilisation(monitor, now_ns);
}

static void ask_to_collect(struct monitor *monitor, enum source source, int64_t now_ns,
                           struct request *request)
{
    struct lane *lane = &monitor->lanes[source];

    liveness_begin_window(&lane->liveness);
    request->kind = REQUEST_COLLECT;
    request->for_recorder = lane->sent_for_recorder = is_for_recorder(monitor, source, now_ns);
    request->closer_look = lane->liveness.doubting;
    request->after_stall =
        lane->liveness.doubting && lane->failure != NULL && lane->failure->status == STATUS_STALLED;
    if (policy_of(source)->ask_to_collect != NULL)
        policy_of(source)->ask_to_collect(monitor, now_ns, request);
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
        driver_is_slow(monitor, now_ns) &&
        (!source_rows[source].only_listens || lane->failure == NULL);
    lane->sent_ns = now_ns;
    if (lane->phase == LANE_CLOSED) {
        request->kind = REQUEST_OPEN;
        if (policy_of(source)->ask_to_open != NULL)
            policy_of(source)->ask_to_open(monitor, now_ns, request);
        lane->phase = LANE_OPENING;
    } else if (is_to_close(monitor, source)) {
        request->kind = REQUEST_CLOSE;
        lane->phase = LANE_CLOSING;
    } else {
        ask_to_collect(monitor, source, now_ns, request);
        lane->phase = LANE_COLLECTING;
    }
    return ACTION_SEND;
}
