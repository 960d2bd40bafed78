/* The supervisor's host: worker processes that start, answer, hang, crash and end. */
#pragma once

#include "engine/supervision/internal.h"
#include "property_truth.h"

#include <signal.h>

#define PING_NS MS

static inline struct run *run_of(const struct worker *worker)
{
    return worker->supervisor->context;
}

static inline const struct reason *process_spawn(struct worker *worker, const char *visible)
{
    static struct call_trace traces[MOST_PROCESSES][TRACE_COUNT];
    struct run *run = run_of(worker);
    size_t at = 0;

    while (at < MOST_PROCESSES && run->processes[at].worker != NULL)
        at++;
    if (at == MOST_PROCESSES) {
        violate(run, "workers pile up");
        return reason_ours(STATUS_ERROR, "modelled");
    }
    TRACE(run, "a new %s worker", worker_kind_name(worker->kind));
    /* The time that it takes to start is part of each lane's first opening. */
    run->processes[at] = (struct model_process){worker, traces[at], run->now_ns, NEVER};
    memset(traces[at], 0, SOURCE_COUNT * sizeof(struct call_trace));
    worker->link = &run->processes[at];
    worker->traces = traces[at];
    FOR_EACH_SOURCE_OF(source, worker->kind)
        run->lanes[source].worker_ns = run->now_ns;
    return NULL;
}

static inline bool process_send(struct worker *worker, const struct request *request)
{
    struct run *run = run_of(worker);
    struct model_process *process = worker->link;
    enum source source = request->lane;
    struct model_lane *lane = &run->lanes[source];
    struct call_trace *trace = &process->traces[source];

    if (request->kind == REQUEST_PING) {
        process->speaks_ns = min_i64(process->speaks_ns, run->now_ns + PING_NS);
        return true;
    }
    TRACE(run, "%s is sent request %d", source_name(source), request->kind);
    if (trace->inside)
        violate(run, "a request to a lane that has not answered");
    trace->started_ns = run->now_ns;
    trace->inside = true;
    trace->waiting = source == SOURCE_EVENTS && request->kind == REQUEST_COLLECT;
    if (process->is_locked)
        return true;
    worker_serve(&run->schedule, lane, source, request, run->now_ns);
    run->deaths += lane->death != STATUS_OK;
    process->is_hung |= lane->death == STATUS_HUNG;
    process->is_locked = lane->death == STATUS_HUNG && lane->holds_lock;
    return true;
}

static inline void process_end_at(struct worker *worker, int64_t at_ns, int wait_status)
{
    struct model_process *process = worker->link;

    process->speaks_ns = NEVER;
    process->exit_ns = at_ns;
    process->wait_status = wait_status;
}

static inline void silence_lanes(struct worker *worker)
{
    FOR_EACH_SOURCE_OF(source, worker->kind)
        run_of(worker)->lanes[source].answer_ns = NEVER;
}

/* One with a hung thread has to be killed. */
static inline void process_hang_up(struct worker *worker)
{
    const struct model_process *process = worker->link;
    int64_t closing_ns = worker->kind == WORKER_PM ? 50 * MS : MS;

    TRACE(run_of(worker), "the %s worker is told to end", worker_kind_name(worker->kind));
    silence_lanes(worker);
    process_end_at(worker, process->is_hung ? NEVER : run_of(worker)->now_ns + closing_ns, 0);
}

static inline bool process_kill(struct worker *worker)
{
    process_end_at(worker, run_of(worker)->now_ns + MS, SIGKILL);
    return true;
}

static inline void process_forget(struct worker *worker)
{
    ((struct model_process *)worker->link)->worker = NULL;
}

static inline bool take_reply(struct supervised *gpu, enum source source, const struct reply *reply)
{
    struct run *run = gpu->context;

    truth_before_reply(run, source);
    TRACE(run, "%s answers %s; evidence %d, flat %d, activity %.4f; utilisation %d",
          source_name(source), status_name(reply->why.status), reply->evidence.present,
          reply->evidence.flat, reply->evidence.activity,
          (int)store_find(run->monitor.store, FIELD_GPU_UTIL)->latest.value.integer);
    if (!monitor_take_reply(&run->monitor, source, reply, run->now_ns))
        violate(run, "a reply was refused");
    truth_follow(run);
    return true;
}

static inline void mention_no_limit(struct reason *why)
{
}

static inline void log_nothing(enum log_level level, const char *format, ...)
{
}

/* The run advances everything at each of its turns. */
static inline void ignore_change(struct supervisor *supervisor)
{
}

static inline void note_lane_change(struct supervised *gpu)
{
    ((struct run *)gpu->context)->has_changed = true;
}

static inline void ignore_start(struct worker *worker, const struct reply *reply)
{
}

static const struct supervisor_host model_host = {
    .spawn = process_spawn,
    .send = process_send,
    .hang_up = process_hang_up,
    .kill = process_kill,
    .forget = process_forget,
    .mention_memory_limit = mention_no_limit,
    .log = log_nothing,
    .on_change = ignore_change,
    .on_lane_change = note_lane_change,
    .on_reply = take_reply,
    .on_start = ignore_start,
};

static inline void end_call(struct run *run, enum source source)
{
    struct model_lane *lane = &run->lanes[source];
    struct worker *worker = run->gpu.workers[worker_kind_of(source)];
    struct model_process *process = worker->link;
    struct call_trace *trace = &process->traces[source];

    lane->answer_ns = NEVER;
    if (lane->death == STATUS_CRASHED) {
        trace->crashed = true;
        supervisor_take_exit(worker, SIGSEGV, run->now_ns);
        return;
    }
    /* The calls themselves are short. A request's time goes into sleeping between them. */
    trace->started_ns = run->now_ns;
    if (!trace->waiting) {
        call_trace_return(trace, process->returned_ns, run->now_ns);
        process->returned_ns = run->now_ns;
    }
    trace->inside = trace->waiting = false;
    lane->reply.lane = source;
    supervisor_take_reply(worker, &lane->reply, run->now_ns);
}

/* Hands the supervisor what its workers have done by now. */
static inline void processes_act(struct run *run)
{
    static const struct reply started = {.kind = REPLY_STARTED, .why.status = STATUS_OK};
    static const struct reply alive = {.kind = REPLY_ALIVE};

    for (struct worker *worker = LIST_FIRST(&run->supervisor.workers), *next; worker != NULL;
         worker = next) {
        struct model_process *process = worker->link;
        next = LIST_NEXT(worker, siblings);
        if (process != NULL && process->exit_ns <= run->now_ns) {
            supervisor_take_exit(worker, process->wait_status, run->now_ns);
        } else if (process != NULL && process->speaks_ns <= run->now_ns) {
            process->speaks_ns = NEVER;
            supervisor_take_reply(worker, worker->state == WORKER_STARTING ? &started : &alive,
                                  run->now_ns);
        }
    }
    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        if (run->lanes[source].answer_ns <= run->now_ns)
            end_call(run, source);
    }
}

static inline int64_t processes_next_ns(const struct run *run)
{
    const struct worker *worker;
    int64_t next_ns = NEVER;

    LIST_FOREACH(worker, &run->supervisor.workers, siblings) {
        const struct model_process *process = worker->link;
        if (process != NULL)
            next_ns = min_i64(next_ns, min_i64(process->speaks_ns, process->exit_ns));
    }
    for (enum source source = 0; source < SOURCE_COUNT; source++)
        next_ns = min_i64(next_ns, run->lanes[source].answer_ns);
    return next_ns;
}
