/* Faults are noticed and cured in time, with no false alarm, busy loop or flood of notes. */
#pragma once

#include "model_run.h"

#define STALL_CURED_NS (5 * SECOND)
#define STALL_NOTICED_NS (1500 * MS) /* beyond one interval: opening, and the first window */
#define LONGEST_DOUBT_NS (20 * SECOND)
#define PERMANENT_SETTLES_NS (45 * SECOND)
#define PERMANENT_WATCHED_NS (120 * SECOND)
enum {
    MOST_ACTIONS_A_SECOND = 80,
    /* A check, a fault and a recovery for each stall that idleness may excuse; two remedies. */
    MOST_NOTES_OF_ONE_FAULT = 5 * 3 + 2
};

/* A call that is meant to block is given twice its time before it counts as late at all. */
static inline int64_t hung_wait_ns(const struct schedule *schedule)
{
    for (size_t i = 0; i < schedule->fault_count; i++) {
        if (schedule->faults[i].kind == FAULT_HANG && schedule->faults[i].source == SOURCE_EVENTS)
            return XID_WAIT_MS * MS * 2;
    }
    return 0;
}

/*
 * After the last fault has begun or passed: a wait for Xids or an interval to notice it, 20 s of
 * attempts, and a back-off that grows with the length of the trouble, up to a minute. A fault that
 * follows another may inherit the longest back-off, 30 s, for one more attempt.
 */
static inline int64_t cure_deadline_ns(const struct schedule *schedule)
{
    int64_t trouble_ns = max_i64(schedule->calm_ns - schedule->first_fault_ns, 0);

    return schedule->calm_ns + max_i64(schedule->longest_ns, XID_WAIT_MS * MS) +
           hung_wait_ns(schedule) + 20 * SECOND + min_i64(trouble_ns, 60 * SECOND) +
           (schedule->fault_count > 1 ? 30 * SECOND : 0);
}

/* The schedule's only fault, Xids aside, if it is a stall that a new session cures. */
static inline const struct fault *lone_stall(const struct schedule *schedule)
{
    const struct fault *fault = &schedule->faults[0];
    bool alone = schedule->fault_count == 1 ||
                 (schedule->fault_count == 2 && schedule->faults[1].kind == FAULT_XID);
    bool stall = is_freeze(fault->kind) || fault->kind == FAULT_EMPTY;

    return alone && stall && fault->cure == CURE_SESSION ? fault : NULL;
}

static inline void healing_note(void *context, const struct note *note)
{
    struct run *run = context;
    const struct schedule *schedule = &run->schedule;
    bool alarm = note->what != HAPPENED_CHECK && note->what != HAPPENED_RECOVERY;
    /* Tiny copies look like frozen engines, as do bursts that all fall between a set's turns. */
    bool check_is_fair = load_has(&schedule->load, LOAD_TINY_COPIES, 0, run->now_ns) ||
                         (run->lanes[SOURCE_PM].set_count > 1 &&
                          load_has(&schedule->load, LOAD_BURSTY, 0, run->now_ns) &&
                          run->now_ns - run->worked_ns >= 2500 * MS);

    TRACE(run, "note %d on %s: %s", note->what, source_name(note->source % SOURCE_COUNT),
          note->why != NULL ? status_name(note->why->status) : "");
    if (run->now_ns < schedule->first_fault_ns) {
        if (alarm || (note->what == HAPPENED_CHECK && !check_is_fair))
            violate(run, "false alarm: note %d", note->what);
        return;
    }
    if (run->detected_ns == NEVER && note->what != HAPPENED_RECOVERY)
        run->detected_ns = run->now_ns;
    if (!schedule->permanent || schedule->load.count > 1 || run->detected_ns == NEVER)
        return;
    if (++run->notes > MOST_NOTES_OF_ONE_FAULT ||
        run->now_ns > run->detected_ns + PERMANENT_SETTLES_NS + schedule->longest_ns)
        violate(run, "notes repeat under a permanent fault: kind %d", schedule->faults[0].kind);
}

static inline void healing_count_action(struct run *run)
{
    if (run->now_ns - run->second_ns >= SECOND) {
        run->second_ns = run->now_ns;
        run->actions_this_second = 0;
    }
    run->statistics->actions++;
    if (++run->actions_this_second > MOST_ACTIONS_A_SECOND)
        violate(run, "busy loop");
}

/* A freeze in a blind spot may stay; the check of values answers for those. */
static inline bool has_uncured_fault(const struct run *run)
{
    for (size_t i = 0; i < run->schedule.fault_count; i++) {
        const struct fault *fault = &run->schedule.faults[i];
        const struct model_lane *lane = &run->lanes[fault->source];
        if (fault->kind == FAULT_XID || fault->kind == FAULT_REPLACEMENT)
            continue;
        bool blind = fault->kind == FAULT_FROZEN_ENGINES ||
                     (fault->kind == FAULT_FROZEN && run->flat_idle_session_ns == lane->opened_ns);
        if (!blind && fault_is_on(&run->schedule, fault, lane, fault->source, run->now_ns))
            return true;
    }
    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        if (run->monitor.lanes[source].failure != NULL)
            return true;
    }
    return false;
}

static inline void check_lone_stall(struct run *run, bool complete)
{
    const struct fault *stall = lone_stall(&run->schedule);
    const struct load *load = &run->schedule.load;

    if (stall == NULL || run->healed_ns != NEVER)
        return;
    if (run->detected_ns == NEVER) {
        if (run->now_ns > stall->start_ns + run->schedule.interval_ns[0] + STALL_NOTICED_NS &&
            has_uncured_fault(run))
            violate(run, "a stall went unnoticed for more than an interval");
        return;
    }
    int64_t outage_ns = run->now_ns - run->detected_ns;
    /* Tiny copies that begin meanwhile earn a check of their own, which is not the stall's. */
    if (!load_has(load, LOAD_TINY_COPIES, run->detected_ns, run->detected_ns) &&
        load_has(load, LOAD_TINY_COPIES, run->detected_ns, run->now_ns)) {
        run->healed_ns = run->now_ns;
        return;
    }
    if (outage_ns > STALL_CURED_NS)
        violate(run, "a stall was not cured within 5 s");
    if (!complete)
        return;
    run->healed_ns = run->now_ns;
    run->statistics->timed_stalls++;
    run->statistics->slowest_stall_ns = max_i64(run->statistics->slowest_stall_ns, outage_ns);
}

/* Returns whether the run has shown all that it can. */
static inline bool healing_check(struct run *run, bool complete)
{
    const struct schedule *schedule = &run->schedule;

    check_lone_stall(run, complete);
    const struct lane *lane = &run->monitor.lanes[schedule->source];
    bool withheld =
        !complete && (lane->liveness.doubting || lane->checking) && !has_uncured_fault(run);
    run->withheld_since_ns = withheld ? min_i64(run->withheld_since_ns, run->now_ns) : NEVER;
    if (run->now_ns - run->withheld_since_ns > LONGEST_DOUBT_NS)
        violate(run, "a doubt is never settled");
    if (schedule->permanent)
        return run->now_ns > schedule->calm_ns + PERMANENT_WATCHED_NS + 2 * schedule->longest_ns;
    if (run->now_ns < schedule->calm_ns)
        return false;
    /* Once all is back, a value may again be withheld for a while, as on any healthy GPU. */
    if ((!complete && run->well_since_ns == NEVER) || has_uncured_fault(run)) {
        run->well_since_ns = NEVER;
        if (run->now_ns > cure_deadline_ns(schedule))
            violate(run, "not cured in time");
        return false;
    }
    if (!complete &&
        run->now_ns > cure_deadline_ns(schedule) + schedule->longest_ns + LONGEST_DOUBT_NS)
        violate(run, "values came back, but did not stay");
    run->well_since_ns = min_i64(run->well_since_ns, run->now_ns);
    run->statistics->slowest_cure_ns =
        max_i64(run->statistics->slowest_cure_ns, run->well_since_ns - schedule->calm_ns);
    return complete && run->now_ns - run->well_since_ns > schedule->longest_ns + SECOND;
}
