/* Drives a monitor through a schedule as the engine's loop would, checking it at every step. */
#pragma once

#include "property_healing.h"
#include "property_truth.h"

static inline void replace_worker(struct run *run, enum source culprit, enum status death)
{
    struct reason why;

    refuse(&why, death);
    TRACE(run, "new worker for %s: %s", source_name(culprit), status_name(death));
    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        bool guilty = source == culprit && death != STATUS_OK;
        if (worker_kind_of(source) != worker_kind_of(culprit))
            continue;
        run->lanes[source].worker_ns = run->now_ns;
        run->lanes[source].answer_ns = NEVER;
        monitor_lose_worker(&run->monitor, source, guilty ? reason_intern(&why) : NULL,
                            run->now_ns);
    }
}

static inline void deliver_answer(struct run *run, enum source source)
{
    struct model_lane *lane = &run->lanes[source];
    const struct reply *reply = &lane->reply;

    lane->answer_ns = NEVER;
    if (lane->death != STATUS_OK) {
        replace_worker(run, source, lane->death);
        return;
    }
    truth_before_reply(run, source);
    TRACE(run, "%s answers %s; evidence %d, flat %d, activity %.4f; utilisation %d",
          source_name(source), status_name(reply->why.status), reply->evidence.present,
          reply->evidence.flat, reply->evidence.activity,
          (int)store_find(&run->monitor.store, FIELD_GPU_UTIL)->latest.value.integer);
    if (!monitor_take_reply(&run->monitor, source, reply, run->now_ns))
        violate(run, "a reply was refused");
    truth_follow(run);
}

static inline void add_watcher(struct run *run, size_t i)
{
    const struct field *fields[ARRAY_LEN(watched_ids)];

    for (size_t at = 0; at < ARRAY_LEN(fields); at++)
        fields[at] = field_by_id(watched_ids[at]);
    run->views[i] = view_new(&run->monitor.store, fields, ARRAY_LEN(fields),
                             run->schedule.interval_ns[i], run->now_ns);
    for (enum channel channel = 0; channel < ENGINE_CHANNELS; channel++) {
        run->entries[i][channel] =
            (struct entry_truth){.start_seconds = run->fields[channel].totals.seconds};
    }
    monitor_refresh(&run->monitor);
}

/* Does what the operator and the rest of the machine do now; returns when they next act. */
static inline int64_t act_from_outside(struct run *run)
{
    const struct schedule *schedule = &run->schedule;
    int64_t next_ns = NEVER;
    enum hold hold = HOLD_NONE;

    for (size_t i = 0; i < schedule->watcher_count; i++) {
        if (schedule->join_ns[i] == run->now_ns)
            add_watcher(run, i);
        else if (schedule->join_ns[i] > run->now_ns)
            next_ns = schedule->join_ns[i];
    }
    for (size_t i = 0; i < schedule->fault_count; i++) {
        const struct fault *fault = &schedule->faults[i];
        bool begins = fault->start_ns == run->now_ns;
        bool on = run->now_ns >= fault->start_ns && run->now_ns < fault->end_ns;
        if (begins && fault->kind == FAULT_XID)
            monitor_alert(&run->monitor, run->now_ns);
        if (begins && fault->kind == FAULT_REPLACEMENT)
            replace_worker(run, fault->source, STATUS_OK);
        if (on && fault->kind == FAULT_PAUSE && hold == HOLD_NONE)
            hold = HOLD_PAUSED;
        if (on && fault->kind == FAULT_RELEASE)
            hold = HOLD_RELEASED;
        if (run->now_ns < fault->end_ns)
            next_ns = min_i64(next_ns, on ? fault->end_ns : fault->start_ns);
    }
    if (hold != run->monitor.hold) {
        run->monitor.hold = hold;
        monitor_refresh(&run->monitor);
    }
    return next_ns;
}

/* One lane's action can make another lane due, so this goes round until none acts. */
static inline void drain_lanes(struct run *run)
{
    static struct request request;

    for (bool acted = true; acted && run->violation[0] == '\0';) {
        acted = false;
        for (enum source source = 0; source < SOURCE_COUNT; source++) {
            enum action action = monitor_next(&run->monitor, source, run->now_ns, &request);
            if (action == ACTION_NONE)
                continue;
            acted = true;
            healing_count_action(run);
            if (action == ACTION_NEW_WORKER) {
                replace_worker(run, source, STATUS_OK);
                continue;
            }
            TRACE(run, "%s is sent request %d", source_name(source), request.kind);
            if (run->lanes[source].answer_ns != NEVER)
                violate(run, "a request to a lane that has not answered");
            worker_serve(&run->schedule, &run->lanes[source], source, &request, run->now_ns);
        }
    }
}

/* Takes a zeroed run with its schedule and statistics set. */
static inline void run_begin(struct run *run)
{
    struct monitor_settings settings = {.use_gpm = run->schedule.source == SOURCE_GPM,
                                        .use_pm = true,
                                        .buffer_cap_bytes = 128 * MIB};

    run->detected_ns = run->healed_ns = run->well_since_ns = NEVER;
    run->flat_idle_session_ns = -1;
    for (enum source source = 0; source < SOURCE_COUNT; source++)
        run->lanes[source].answer_ns = NEVER;
    run->monitor.on_note = healing_note;
    run->monitor.context = run;
    monitor_init(&run->monitor, &settings, 0, 0);
}

/* Does all that is due now, and returns whether every watcher has every value. */
static inline bool run_turn(struct run *run)
{
    if (run->now_ns == run->outside_ns) {
        run->outside_ns = act_from_outside(run);
        truth_follow(run);
    }
    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        if (run->lanes[source].answer_ns <= run->now_ns)
            deliver_answer(run, source);
    }
    monitor_tick(&run->monitor, run->now_ns);
    truth_follow(run);
    drain_lanes(run);
    return truth_check_views(run);
}

/* Moves the clock to the next turn, unless a property is broken. */
static inline void run_sleep(struct run *run)
{
    int64_t next_ns = min_i64(monitor_wake_ns(&run->monitor), run->outside_ns);

    if (next_ns <= run->now_ns)
        violate(run, "the time to wake has passed");
    for (enum source source = 0; source < SOURCE_COUNT; source++)
        next_ns = min_i64(next_ns, run->lanes[source].answer_ns);
    if (run->violation[0] == '\0')
        run->now_ns = next_ns;
}

/* Goes on until a property is broken or the schedule has nothing more to show. */
static inline void run_schedule(struct run *run)
{
    for (bool over = false; !over && run->violation[0] == '\0';) {
        over = healing_check(run, run_turn(run));
        run_sleep(run);
    }
}

static inline void run_end(struct run *run)
{
    for (size_t i = 0; i < MAX_WATCHERS; i++)
        view_free(run->views[i]);
    monitor_clear(&run->monitor);
}
