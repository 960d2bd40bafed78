/* What a lane's failures lead to, and how they end. */
#include "engine/policy/monitor_failures.h"

#include "engine/policy/monitor_refusals.h"
#include "engine/policy/source_policy.h"
#include "store/internal.h"

enum {
    ATTEMPTS_WORTH_TELLING = 2
};

void lane_tell(struct monitor *monitor, enum happening what, enum source source,
               const struct reason *why)
{
    monitor->on_note(monitor->context, &(struct note){what, source, why, NULL, 0});
}

void lane_drop_held(struct monitor *monitor, enum source source)
{
    for (size_t i = 0; i < monitor->store->cell_count; i++) {
        if (monitor->store->cells[i]->source == source)
            monitor->store->cells[i]->held = (struct totals){0};
    }
}

void lane_mark_closed(struct monitor *monitor, enum source source)
{
    struct lane *lane = &monitor->lanes[source];

    lane->phase = LANE_CLOSED;
    lane->serial++;
    lane->must_close = lane->unjudged.present = false;
    lane_drop_held(monitor, source);
}

void lane_apply(struct monitor *monitor, enum source source, struct remedy remedy,
                enum status status, int64_t now_ns)
{
    struct lane *lane = &monitor->lanes[source];
    bool refusal = is_refusal(status);
    bool new_worker = remedy.new_worker || status == STATUS_HUNG || status == STATUS_CRASHED;

    lane->must_close = lane->phase == LANE_READY;
    lane->needs_new_worker = remedy.new_worker;
    lane->open_at_ns = now_ns + remedy.wait_ns;
    lane->restarts += !refusal;
    if (!refusal && remedy.attempt <= ATTEMPTS_WORTH_TELLING)
        lane_tell(monitor, new_worker ? HAPPENED_NEW_WORKER : HAPPENED_REBUILD, source, NULL);
}

void lane_note_failure(struct monitor *monitor, enum source source, const struct reason *why,
                       int64_t now_ns)
{
    struct lane *lane = &monitor->lanes[source];
    bool is_news =
        lane->failure == NULL || lane->failure->status != why->status ||
        (lane_lost_its_worker(lane) && !lane_is_blamed(lane) && why->layer == LAYER_CHIP);

    if (is_news && why != lane->logged_refusal)
        lane_tell(monitor, HAPPENED_FAULT, source, why);
    lane->logged_refusal = why->status == STATUS_UNSUPPORTED ? why : NULL;
    if (lane->failure == NULL)
        lane->failed_ns = now_ns;
    lane->failure = why;
    lane->stuck = NULL;
    lane->failed_request_ns = lane->sent_ns;
    lane->checking = false;
    /* The trouble may be the whole GPU's, which only its device lane can say. */
    if (!source_rows[source].is_device)
        monitor_want_utilisation(monitor, now_ns);
}

void lane_fail(struct monitor *monitor, enum source source, const struct reason *why,
               int64_t now_ns)
{
    struct lane *lane = &monitor->lanes[source];
    struct remedy remedy = recovery_decide(&lane->recovery, why->status, now_ns);
    bool has_worked = lane->success_ns != 0;
    bool is_cheap = !policy_of(source)->asks_by_reopening;

    /* Asking is cheap, unless it takes a CUPTI worker that has never been of use. */
    if (why->status == STATUS_UNSUPPORTED && (is_cheap || has_worked))
        remedy.wait_ns = refusal_lifetime_ns(remedy.attempt, has_worked && is_cheap);
    lane_note_failure(monitor, source, why, now_ns);
    lane_apply(monitor, source, remedy, why->status, now_ns);
    monitor_refresh(monitor);
}

void lane_succeed(struct monitor *monitor, enum source source, int64_t now_ns)
{
    struct lane *lane = &monitor->lanes[source];
    const struct reason *failure = lane->failure;

    if (!lane->sent_for_recorder || failure != NULL) /* it is shown, and verdicts rest on it */
        lane->success_ns = now_ns;
    lane->logged_refusal = lane->stuck = NULL;
    backoff_note_success(&lane->recovery, now_ns);
    if (lane->failed_rounds == 0)
        backoff_note_success(&lane->field_recovery, now_ns);
    if (failure == NULL && !lane->checking)
        return;
    monitor->on_note(monitor->context, &(struct note){HAPPENED_RECOVERY, source, failure, NULL,
                                                      now_ns - lane->failed_ns});
    lane->failure = NULL;
    lane->checking = false;
    /* A GPU or a driver that has come back may not be the one that left. */
    if (source_rows[source].is_device && failure != NULL &&
        (failure->status == STATUS_GPU_LOST || failure->status == STATUS_NO_DRIVER))
        monitor_forgive(monitor);
}

/* A field that keeps failing earns rebuilds, but the back-off must not starve the others. */
void lane_rebuild_after_failed_rounds(struct monitor *monitor, enum source source, int64_t now_ns)
{
    struct lane *lane = &monitor->lanes[source];

    if (lane->failed_rounds < 2 || now_ns < lane->rebuild_at_ns)
        return;
    struct remedy remedy = recovery_decide(&lane->field_recovery, STATUS_IMPLAUSIBLE, now_ns);
    lane->rebuild_at_ns = now_ns + 20 * remedy.wait_ns;
    remedy.wait_ns = 0;
    lane_apply(monitor, source, remedy, STATUS_IMPLAUSIBLE, now_ns);
}

void monitor_lose_worker(struct monitor *monitor, enum source source, const struct reason *why,
                         int64_t now_ns)
{
    lane_mark_closed(monitor, source);
    if (why != NULL)
        lane_fail(monitor, source, why, now_ns);
    monitor->lanes[source].needs_new_worker = false;
}

void monitor_note_stuck(struct monitor *monitor, enum source source, const struct reason *why)
{
    monitor->lanes[source].stuck = why;
    monitor_refresh(monitor);
}
