/* Pinning a hang or a crash on one GPU, from the traces that its worker left. */
#include "base/clock.h"
#include "engine/internal.h"

#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

/* Initialisation wakes every GPU, which takes a while without persistence mode. */
enum {
    START_PATIENCE = 4,
    MOST_PATIENCE = 16,
    MOST_GENERAL_HANGS = 2
};
#define STEADY_NS (60 * SECOND)

struct suspect {
    struct gpu *gpu;
    enum source source;
};

static const struct call_trace *trace_of(const struct worker *worker, struct suspect suspect)
{
    return &worker->traces[lane_number(suspect.gpu->slot, suspect.source)];
}

/* A slow driver is not a hung one: each hang in a row doubles the time allowed. */
static int64_t patience_ns(int64_t timeout_ns, unsigned hangs)
{
    return backoff_ns(hangs + 1, timeout_ns, MOST_PATIENCE * timeout_ns);
}

/* NEVER unless a running worker owes the lane an answer. */
static int64_t deadline_ns(struct suspect suspect)
{
    const struct lane *lane = &suspect.gpu->monitor.lanes[suspect.source];
    const struct worker *worker = suspect.gpu->workers[worker_kind_of(suspect.source)];

    if (worker == NULL || worker->state != WORKER_RUNNING || !lane_is_waiting(lane))
        return NEVER;

    int64_t timeout_ns = suspect.gpu->engine->settings.driver_timeout_ns;
    int64_t wait_ns = trace_of(worker, suspect)->waiting ? XID_WAIT_MS * MS : 0;
    int64_t active_ns = min_i64(trace_of(worker, suspect)->started_ns, clock_now_ns());

    return max_i64(max_i64(lane->sent_ns, worker->since_ns), active_ns) +
           patience_ns(timeout_ns, suspect.gpu->hangs[suspect.source]) + wait_ns;
}

/*
 * The lane whose call began first, if before `before_ns`: when a lock makes one GPU's hang
 * everyone's, that is its holder. Also counts the GPUs that are in such a call.
 */
static struct suspect longest_in_call(struct engine *engine, const struct worker *worker,
                                      int64_t before_ns, size_t *gpus_in_call, size_t *gpus)
{
    struct suspect longest = {0};

    *gpus_in_call = *gpus = 0;
    FOR_EACH_GPU(gpu, engine) {
        bool in_call = false;
        if (gpu->workers[worker->kind] != worker)
            continue;
        FOR_EACH_PART(part, gpu)
            FOR_EACH_SOURCE_OF(source, worker->kind) {
                struct suspect suspect = {part, source};
                const struct call_trace *trace = trace_of(worker, suspect);
                if (!trace->inside || trace->waiting || trace->started_ns > before_ns)
                    continue;
                in_call = true;
                if (longest.gpu == NULL ||
                    trace->started_ns < trace_of(worker, longest)->started_ns)
                    longest = suspect;
            }
        *gpus_in_call += in_call;
        (*gpus)++;
    }
    return longest;
}

static void convict(struct worker *worker, struct suspect suspect, enum status status,
                    const char *what)
{
    char call[64];

    worker_call_name(worker, lane_number(suspect.gpu->slot, suspect.source), call, sizeof(call));
    placement_isolate(gpu_physical(suspect.gpu), worker->kind);
    monitor_lose_worker(&suspect.gpu->monitor, suspect.source,
                        reason_of(status, "%s %s", call, what), clock_now_ns());
    supervisor_retire(suspect.gpu->engine, worker, NULL);
}

static void blame_hang(struct engine *engine, struct worker *worker, struct suspect overdue,
                       int64_t now_ns)
{
    unsigned *general_hangs = &engine->supervisor.general_hangs[worker->kind];
    size_t stuck, gpus;
    struct suspect culprit = longest_in_call(
        engine, worker, now_ns - engine->settings.driver_timeout_ns / 2, &stuck, &gpus);

    if (culprit.gpu == NULL)
        culprit = overdue;
    culprit.gpu->hangs[culprit.source]++;
    if (now_ns - worker->since_ns > STEADY_NS)
        *general_hangs = 0;
    /* If taking GPUs out does not free the rest, it is not a GPU. */
    if (gpus > 1 && stuck == gpus && ++*general_hangs > MOST_GENERAL_HANGS)
        supervisor_retire(engine, worker,
                          reason_of(STATUS_HUNG, "the driver has stopped answering for every GPU"));
    else if (stuck == 0 && !trace_of(worker, overdue)->inside)
        supervisor_retire(
            engine, worker,
            reason_of(STATUS_HUNG, "the worker has stopped answering, outside any driver call"));
    else
        convict(worker, culprit, STATUS_HUNG, "did not return");
}

int64_t blame_check_start(struct engine *engine, struct worker *worker, int64_t now_ns)
{
    unsigned *hangs = &engine->supervisor.start_hangs[worker->kind];
    int64_t at_ns =
        worker->since_ns + patience_ns(START_PATIENCE * engine->settings.driver_timeout_ns, *hangs);
    char call[64];

    if (now_ns < at_ns)
        return at_ns;
    (*hangs)++;
    worker_call_name(worker, START_TRACE, call, sizeof(call));
    supervisor_retire(engine, worker, reason_of(STATUS_HUNG, "%s did not return", call));
    return NEVER;
}

int64_t blame_deadline_ns(struct gpu *gpu)
{
    int64_t first_ns = NEVER;

    for (enum source source = 0; source < SOURCE_COUNT; source++)
        first_ns = min_i64(first_ns, deadline_ns((struct suspect){gpu, source}));
    return first_ns;
}

void blame_overdue_lanes(struct gpu *gpu, int64_t now_ns)
{
    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        struct suspect suspect = {gpu, source};
        if (deadline_ns(suspect) <= now_ns)
            blame_hang(gpu->engine, gpu->workers[worker_kind_of(source)], suspect, now_ns);
    }
}

static struct suspect find_crashed(struct engine *engine, const struct worker *worker)
{
    FOR_EACH_ENTITY(gpu, engine) {
        FOR_EACH_SOURCE_OF(source, worker->kind) {
            struct suspect suspect = {gpu, source};
            if (gpu->workers[worker->kind] == worker && trace_of(worker, suspect)->crashed)
                return suspect;
        }
    }
    return (struct suspect){0};
}

void blame_exit(struct engine *engine, struct worker *worker, int wait_status)
{
    struct suspect culprit = find_crashed(engine, worker);
    bool killed = WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGKILL;
    char what[96], call[64] = "the worker";
    size_t in_call, gpus;

    if (WIFSIGNALED(wait_status))
        snprintf(what, sizeof(what), "ended the process with signal %d (%s)", WTERMSIG(wait_status),
                 strsignal(WTERMSIG(wait_status)));
    else
        snprintf(what, sizeof(what), "ended the process with status %d", WEXITSTATUS(wait_status));
    /* A call that exits, or overflows its stack, runs no handler. */
    if (culprit.gpu == NULL && !killed) {
        culprit = longest_in_call(engine, worker, NEVER, &in_call, &gpus);
        if (in_call != 1)
            culprit.gpu = NULL;
    }
    if (culprit.gpu != NULL) {
        convict(worker, culprit, STATUS_CRASHED, what);
    } else if (killed) {
        supervisor_retire(
            engine, worker,
            reason_of(STATUS_CRASHED, "the worker was killed, perhaps for its memory"));
    } else {
        if (worker->state == WORKER_STARTING)
            worker_call_name(worker, START_TRACE, call, sizeof(call));
        supervisor_retire(engine, worker, reason_of(STATUS_CRASHED, "%s %s", call, what));
    }
}
