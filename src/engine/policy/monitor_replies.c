/* What a lane's answers lead to. */
#include "base/clock.h"
#include "engine/policy/monitor_failures.h"
#include "engine/policy/monitor_refusals.h"
#include "engine/policy/monitor_timing.h"
#include "engine/policy/source_policy.h"
#include "store/internal.h"

#define UTILISATION_LIFETIME_NS (2500 * MS)
enum {
    STALLS_BEYOND_DOUBT = 5, /* they take longer than utilisation can lag */
};

static void note_missing(struct monitor *monitor, struct cell *cell, const struct reason *why)
{
    cell->blocked = false;
    monitor->lanes[cell->source].dropped += why->status == STATUS_IMPLAUSIBLE &&
                                            cell_has_client(cell) &&
                                            !policy_of(cell->source)->counts_drops;
    if (why->status != STATUS_PENDING && cell->last_reported != why && cell_has_client(cell)) {
        cell->last_reported = why;
        monitor->on_note(monitor->context,
                         &(struct note){HAPPENED_MISSING, cell->source, why, cell->field, 0});
    }
}

static void take_measurement(struct monitor *monitor, enum source source,
                             const struct measurement *measurement, int64_t now_ns)
{
    struct cell *cell = store_find(monitor->store, measurement->field_id);
    struct lane *lane = &monitor->lanes[source];
    int64_t at_ns = measurement->at_ns > 0 ? min_i64(measurement->at_ns, now_ns) : now_ns;

    if (cell == NULL || (cell->source != source && !refusal_is_doubted(cell, source)))
        return;
    cell->sent_by_ns = NEVER;
    if (measurement->why.status == STATUS_UNSUPPORTED)
        refusal_note(monitor, cell, source, reason_intern(&measurement->why), now_ns);
    else
        refusal_end(cell, source);
    if (cell->source != source)
        return;

    const struct reason *why = store_take(cell, measurement, at_ns);
    if (why != NULL)
        note_missing(monitor, cell, why);
    else if (measurement->field_id == FIELD_LINKS_UP)
        monitor->links_seen |= (uint32_t)measurement->value.integer;
    else if (measurement->seconds > 0 &&
             (measurement->field_id == FIELD_GRAPHICS || measurement->field_id == FIELD_SM))
        liveness_note_activity(&lane->liveness, measurement->value.real, now_ns);
}

struct round_tally {
    unsigned valid, failed, pending;
    const struct reason *why;
};

static struct round_tally count_outcomes(const struct monitor *monitor, enum source source)
{
    struct round_tally tally = {0};

    for (size_t i = 0; i < monitor->store->cell_count; i++) {
        const struct cell *cell = monitor->store->cells[i];
        enum status status = cell->latest.status;
        if (cell->source != source || !cell_is_watched(cell))
            continue;
        if (status == STATUS_OK || cell->held.seconds > 0) {
            tally.valid++;
        } else if (!cell_has_client(cell)) {
            continue; /* what only the recorder misses must not cost the others their session */
        } else if (!cell->blocked && (status == STATUS_ERROR || status == STATUS_IMPLAUSIBLE)) {
            tally.failed++;
            tally.why = cell->latest.why;
        } else if (status == STATUS_PENDING && !source_rows[source].is_profiling) {
            tally.pending++;
        }
    }
    return tally;
}

static double recent_utilisation(const struct monitor *monitor, int64_t now_ns)
{
    const struct reading *reading = cell_valid_since(store_find(monitor->store, FIELD_GPU_UTIL),
                                                     now_ns - UTILISATION_LIFETIME_NS);

    return reading != NULL ? (double)reading->value.integer : UTILISATION_UNKNOWN;
}

/* It is asked for together with each window, but another worker answers, and may be later. */
static bool awaits_utilisation(struct monitor *monitor, enum source source, int64_t now_ns)
{
    const struct lane *device = &monitor->lanes[SOURCE_NVML];
    struct cell *cell = store_find(monitor->store, FIELD_GPU_UTIL);

    if (cell->latest.status != STATUS_OK || recent_utilisation(monitor, now_ns) >= 0 ||
        device->failure != NULL ||
        (device->phase != LANE_READY && device->phase != LANE_COLLECTING))
        return false;
    if (device->phase == LANE_READY)
        monitor_want_utilisation(monitor, now_ns);
    /* The window must not expire while the utilisation waits its turn. */
    if (device->phase == LANE_READY && policy_of(source)->has_long_windows &&
        driver_is_slow(monitor, now_ns))
        cell_ask(cell, 0);
    return true;
}

/*
 * Stalled counters may have come back partway through the window. With pm, its samples tell. A
 * session that gives a second opinion began after they were seen to move.
 */
static bool ends_stall(enum source source, const struct lane *lane, const struct evidence *evidence)
{
    return policy_of(source)->has_long_windows && lane->failure != NULL &&
           lane->failure->status == STATUS_STALLED && !evidence->flat && !lane->liveness.doubting &&
           !lane->liveness.second_opinion;
}

static void judge_window(struct monitor *monitor, enum source source,
                         const struct evidence *evidence, int64_t now_ns)
{
    struct lane *lane = &monitor->lanes[source];
    struct evidence counted = *evidence;

    lane->unjudged.present = false;
    if (liveness_rests_on_utilisation(&counted) && awaits_utilisation(monitor, source, now_ns)) {
        lane->unjudged = counted;
        return;
    }
    /* With no utilisation to go by, flat is idle unless the link is known never to rest. */
    if (monitor->mig.on) {
        monitor->mig.link_has_moved |= evidence->link_bytes_per_s > 0;
        counted.flat &= monitor->mig.link_has_moved;
    }
    if (ends_stall(source, lane, &counted)) {
        lane_drop_held(monitor, source);
        lane->liveness.doubting = true;
        lane->liveness.doubt_since_ns = now_ns;
        return;
    }
    switch (
        liveness_judge(&lane->liveness, &counted, recent_utilisation(monitor, now_ns), now_ns)) {
    case VERDICT_BELIEVE:
        for (size_t i = 0; i < monitor->store->cell_count; i++) {
            struct cell *cell = monitor->store->cells[i];
            if (cell->source == source)
                store_believe(cell, cell->held_ns);
        }
        if (count_outcomes(monitor, source).valid > 0) /* a first decode may bring only evidence */
            lane_succeed(monitor, source, now_ns);
        if (counted.flat) /* no proof of health: if it stalls again, try something stronger */
            lane->recovery.well = false;
        lane_rebuild_after_failed_rounds(monitor, source, now_ns);
        break;
    case VERDICT_HOLD:
        break;
    case VERDICT_CHECK:
        lane->checking = lane->must_close = true;
        if (lane->failure == NULL)
            lane->failed_ns = now_ns;
        lane_tell(monitor, HAPPENED_CHECK, source, monitor_obstacle(monitor, source));
        break;
    case VERDICT_STALLED:
        lane_fail(monitor, source,
                  reason_of(STATUS_STALLED, "every counter stands still, PCIe and DRAM included, "
                                            "though the GPU is not known to be idle"),
                  now_ns);
        break;
    }
}

/* A lane that is collecting again will bring newer evidence instead. */
static void judge_waiting_windows(struct monitor *monitor, int64_t now_ns)
{
    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        struct lane *lane = &monitor->lanes[source];
        int64_t planned_ns = lane->collect_at_ns;
        if (!lane->unjudged.present || lane->phase != LANE_READY || lane->must_close ||
            !lane->wanted)
            continue;
        judge_window(monitor, source, &lane->unjudged, now_ns);
        plan_next_collection(monitor, source, now_ns);
        lane->collect_at_ns = min_i64(lane->collect_at_ns, planned_ns);
    }
}

static void finish_collection(struct monitor *monitor, enum source source,
                              const struct reply *reply, int64_t now_ns)
{
    struct lane *lane = &monitor->lanes[source];
    const struct source_policy *policy = policy_of(source);
    struct round_tally tally = count_outcomes(monitor, source);
    bool cut_short = policy->collected != NULL && policy->collected(monitor, reply);

    lane->answered_request_ns = lane->sent_ns;
    lane->dropped += reply->dropped;
    /* The rest of the round follows at once, and its fields may well work. */
    if (cut_short && tally.valid == 0)
        return;
    if (!cut_short)
        lane->failed_rounds = tally.failed + tally.pending > 0 ? lane->failed_rounds + 1 : 0;
    if (tally.failed > 0 && tally.valid == 0)
        lane_fail(monitor, source, tally.why, now_ns);
    else if (!source_rows[source].is_profiling)
        lane_succeed(monitor, source, now_ns);
    else if (reply->evidence.present)
        judge_window(monitor, source, &reply->evidence, now_ns);
    plan_next_collection(monitor, source, now_ns);
}

static void finish_opening(struct monitor *monitor, enum source source, const struct reply *reply,
                           int64_t now_ns)
{
    struct lane *lane = &monitor->lanes[source];
    bool stalled = lane->failure != NULL && lane->failure->status == STATUS_STALLED;

    lane->has_opened = true;
    lane->liveness =
        (struct liveness){.must_move = stalled && lane->recovery.failures >= STALLS_BEYOND_DOUBT,
                          .second_opinion = lane->checking && lane->liveness.doubting};
    policy_of(source)->opened(monitor, reply, now_ns);
}

bool monitor_take_reply(struct monitor *monitor, enum source source, const struct reply *reply,
                        int64_t now_ns)
{
    struct lane *lane = &monitor->lanes[source];
    enum lane_phase phase = lane->phase;

    if (!lane_is_waiting(lane) || reply->serial != lane->serial)
        return false;
    for (size_t i = 0; i < reply->count && lane->wanted; i++)
        take_measurement(monitor, source, &reply->measurements[i], now_ns);
    if (reply->kind != REPLY_DONE)
        return true;

    bool failed = reply->why.status != STATUS_OK;
    lane->took_ns = now_ns - lane->sent_ns;
    lane->phase = LANE_READY;
    if (phase == LANE_CLOSING || failed)
        lane_mark_closed(monitor, source);
    if (phase == LANE_CLOSING || (phase == LANE_COLLECTING && !lane->wanted))
        return true;
    if (failed && policy_of(source)->failed != NULL)
        policy_of(source)->failed(monitor, reply, now_ns);
    else if (failed)
        lane_fail(monitor, source, reason_intern(&reply->why), now_ns);
    else if (phase == LANE_OPENING)
        finish_opening(monitor, source, reply, now_ns);
    else
        finish_collection(monitor, source, reply, now_ns);
    if (source_rows[source].is_device)
        judge_waiting_windows(monitor, now_ns);
    monitor_refresh(monitor);
    return true;
}
