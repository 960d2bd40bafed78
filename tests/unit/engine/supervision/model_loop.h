/*
 * Drives a monitor and the supervisor through a schedule as the engine's loop would, checking them
 * at every step.
 */
#pragma once

#include "model_processes.h"
#include "property_healing.h"

static inline void add_watcher(struct run *run, size_t i)
{
    const struct field *fields[ARRAY_LEN(watched_ids)];

    for (size_t at = 0; at < ARRAY_LEN(fields); at++)
        fields[at] = field_by_id(watched_ids[at]);
    run->views[i] = view_new(run->monitor.store, fields, ARRAY_LEN(fields),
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
        struct worker *worker = run->gpu.workers[worker_kind_of(fault->source)];
        bool begins = fault->start_ns == run->now_ns;
        bool on = run->now_ns >= fault->start_ns && run->now_ns < fault->end_ns;
        if (begins && fault->kind == FAULT_XID)
            monitor_alert(&run->monitor, run->now_ns);
        if (begins && fault->kind == FAULT_REPLACEMENT && worker != NULL)
            supervisor_retire(worker, NULL, run->now_ns);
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
            request.lane = source;
            if (action == ACTION_NEW_WORKER)
                placement_renew(&run->gpu, source, run->now_ns);
            else
                placement_send(&run->gpu, source, &request, run->now_ns);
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
    run->supervisor = (struct supervisor){&model_host, run, DRIVER_TIMEOUT_NS};
    run->gpu = (struct supervised){.whole = &run->gpu, .monitor = &run->monitor, .context = run};
    supervisor_enrol(&run->supervisor, &run->gpu);
}

/* A node's only GPU is blamed when its calls hang or crash twice, and for nothing else. */
static inline void check_blame(struct run *run)
{
    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        if (!lane_is_blamed(&run->monitor.lanes[source]))
            continue;
        if (run->deaths < 2)
            violate(run, "blamed after %u hangs or crashes", run->deaths);
        run->was_blamed = true;
    }
}

/* Does all that is due now, and returns whether every watcher has every value. */
static inline bool run_turn(struct run *run)
{
    if (run->now_ns == run->outside_ns) {
        run->outside_ns = act_from_outside(run);
        truth_follow(run);
    }
    do {
        processes_act(run);
        blame_overdue_lanes(&run->gpu, run->now_ns);
        monitor_tick(&run->monitor, run->now_ns);
        truth_follow(run);
        drain_lanes(run);
        run->has_changed = false;
        run->supervisor_ns = supervisor_advance(&run->supervisor, false, run->now_ns);
    } while ((run->has_changed || run->supervisor_ns <= run->now_ns) && run->violation[0] == '\0');
    check_blame(run);
    return truth_check_views(run);
}

/* Moves the clock to the next turn, unless a property is broken. */
static inline void run_sleep(struct run *run)
{
    int64_t next_ns = min_i64(monitor_wake_ns(&run->monitor), run->outside_ns);

    next_ns = min_i64(next_ns, min_i64(run->supervisor_ns, processes_next_ns(run)));
    next_ns = min_i64(next_ns, blame_deadline_ns(&run->gpu, run->now_ns));
    if (next_ns <= run->now_ns)
        violate(run, "the time to wake has passed");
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
    run->statistics->blamed += run->was_blamed;
    if (run->schedule.permanent && run->deaths > 0 && !run->was_blamed)
        violate(run, "never blamed, though it hangs or crashes for good");
}

static inline void run_end(struct run *run)
{
    for (size_t i = 0; i < MAX_WATCHERS; i++)
        view_free(run->views[i]);
    supervisor_free_workers(&run->supervisor);
    monitor_clear(&run->monitor);
}
