/*
 * Pinning a hang or a crash on one GPU, from the traces that its worker left. A suspect gets a
 * worker of its own at once, but is blamed only when the driver is seen to serve another GPU.
 */
#include "engine/supervision/overdue.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

enum {
    START_PATIENCE = 4, /* timeouts */
    MOST_GENERAL_HANGS = 2,
    GENERAL_HANGS_PER_TRY = 3,
};
#define STEADY_NS (60 * SECOND)

static bool is_in_call(const struct call_trace *trace, int64_t begun_before_ns)
{
    return trace->inside && !trace->waiting && trace->started_ns <= begun_before_ns;
}

/* When one call is overdue, the calls that began before this time count as stuck too. */
static int64_t stuck_before_ns(const struct worker *worker, int64_t now_ns)
{
    return now_ns - worker->supervisor->driver_timeout_ns / 3;
}

/*
 * The lane whose call began first, if before `before_ns`: when a lock makes one GPU's hang
 * everyone's, that is its likeliest holder. Also counts the GPUs that are in such a call.
 */
static struct suspect longest_in_call(const struct worker *worker, int64_t before_ns,
                                      size_t *gpus_in_call, size_t *gpus)
{
    struct suspect longest = {0};

    *gpus_in_call = *gpus = 0;
    FOR_EACH_WHOLE(gpu, worker->supervisor) {
        bool in_call = false;
        if (gpu->workers[worker->kind] != worker)
            continue;
        FOR_EACH_MEMBER(part, gpu)
            FOR_EACH_SOURCE_OF(source, worker->kind) {
                struct suspect suspect = {part, source};
                const struct call_trace *trace = trace_of(worker, suspect);
                if (!is_in_call(trace, before_ns))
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

static bool is_only_gpu(const struct supervised *entity)
{
    FOR_EACH_SUPERVISED(other, entity->supervisor) {
        if (other->whole != entity->whole)
            return false;
    }
    return true;
}

/* Other GPUs are to make the same calls if they can. Xid events cannot be asked for. */
static enum source source_to_compare(struct suspect suspect)
{
    FOR_EACH_SUPERVISED(other, suspect.gpu->supervisor) {
        const struct lane *lane = &other->monitor->lanes[suspect.source];
        if (other->gpu_id != suspect.gpu->gpu_id && !source_rows[suspect.source].only_listens &&
            lane->wanted && (lane->failure == NULL || !is_refusal(lane->failure->status)))
            return suspect.source;
    }
    return SOURCE_NVML;
}

static void ask_other_gpus(struct suspect suspect, int64_t now_ns)
{
    enum source source = source_to_compare(suspect);

    FOR_EACH_SUPERVISED(other, suspect.gpu->supervisor) {
        if (other->gpu_id != suspect.gpu->gpu_id) {
            monitor_collect_now(other->monitor, source, now_ns);
            other->supervisor->host->on_lane_change(other);
        }
    }
}

/* Whether another GPU, in `worker` unless that is NULL, has answered a request made since then. */
static bool another_gpu_works(struct suspect suspect, const struct worker *worker, int64_t since_ns,
                              int64_t now_ns)
{
    enum source source = source_to_compare(suspect);

    FOR_EACH_SUPERVISED(other, suspect.gpu->supervisor) {
        const struct lane *lanes = other->monitor->lanes;
        if (other->gpu_id != suspect.gpu->gpu_id && lanes[source].answered_request_ns > since_ns &&
            (worker == NULL || other->workers[worker->kind] == worker) &&
            !lane_lost_its_worker(&lanes[suspect.source]) &&
            !overdue_is_held_up(other->whole, now_ns))
            return true;
    }
    return false;
}

/* A worker that was killed, or lost in another lane's call, does not count. */
static bool has_failed_before(struct suspect suspect)
{
    const struct lane *lane = &suspect.gpu->monitor->lanes[suspect.source];

    return lane_lost_its_worker(lane) &&
           suspect.gpu->suspicions[suspect.source].since_ns >= lane->failed_ns;
}

static void take_out(struct worker *worker, struct suspect suspect, enum status status,
                     const char *what, bool blamed, int64_t now_ns)
{
    /* It then opens a turn after the GPU's other lanes, so one of those is the next to be judged.
     */
    int64_t failed_ns = now_ns + 1;
    struct suspicion *suspicion = &suspect.gpu->suspicions[suspect.source];
    struct reason why;
    char call[64];

    worker_call_name(worker, lane_number(suspect.gpu->slot, suspect.source), call, sizeof(call));
    reason_set(&why, status, "%s %s%s", call, what,
               blamed ? "" : "; nothing shows that this GPU is the cause");
    if (blamed)
        why.layer = LAYER_CHIP;
    if (!has_failed_before(suspect) || (suspicion->status != status && !blamed))
        *suspicion = (struct suspicion){failed_ns, status};
    placement_isolate(suspect.gpu->whole, worker->kind);
    monitor_lose_worker(suspect.gpu->monitor, suspect.source, reason_intern(&why), failed_ns);
    supervisor_retire(worker, NULL, now_ns);
}

/* No GPU is at fault. In case something is only slow, each lane gets more time in the next. */
static void give_up_worker(struct worker *worker, const struct reason *why, int64_t now_ns)
{
    FOR_EACH_SUPERVISED(gpu, worker->supervisor) {
        FOR_EACH_SOURCE_OF(source, worker->kind)
            gpu->hangs[source] += gpu->workers[worker->kind] == worker;
    }
    supervisor_retire(worker, why, now_ns);
}

static const struct reason *not_running(void)
{
    return reason_ours(STATUS_ERROR, "the worker is not running: it is stopped, or gets no CPU");
}

/* The GPU's other lanes may hang too, or wait for the culprit's lock. Either way they say so. */
static void mark_stuck_lanes(const struct worker *worker, struct supervised *gpu, int64_t now_ns)
{
    char call[64];

    FOR_EACH_MEMBER(part, gpu) {
        FOR_EACH_SOURCE_OF(source, worker->kind) {
            const struct call_trace *trace = trace_of(worker, (struct suspect){part, source});
            if (part->workers[worker->kind] != worker ||
                !is_in_call(trace, stuck_before_ns(worker, now_ns)))
                continue;
            worker_call_name(worker, lane_number(part->slot, source), call, sizeof(call));
            monitor_note_stuck(
                part->monitor, source,
                reason_of(STATUS_HUNG, "%s had not returned when its worker was replaced", call));
        }
    }
}

static void judge_call(struct worker *worker, struct suspect culprit, bool has_company,
                       enum lateness lateness, int64_t now_ns)
{
    struct supervised *gpu = culprit.gpu;
    bool repeat = has_failed_before(culprit);
    int64_t since_ns = min_i64(trace_of(worker, culprit)->started_ns, now_ns) +
                       overdue_look_every_ns(worker->supervisor);
    /* A GPU in another worker does not show which of those in this one holds their lock. */
    bool blamed = lateness == LATE_OVERDUE &&
                  (is_only_gpu(gpu)
                       ? repeat
                       : another_gpu_works(culprit, has_company ? worker : NULL, since_ns, now_ns));

    /* The first try in a worker of its own is to settle the question, so it gets no more time. */
    gpu->hangs[culprit.source] += blamed || !has_company || repeat;
    mark_stuck_lanes(worker, gpu->whole, now_ns);
    take_out(worker, culprit, STATUS_HUNG, "did not return", blamed, now_ns);
}

/*
 * If taking GPUs out does not free the rest, it is hardly a GPU. Now and then one more is taken out
 * all the same, or several that hang would keep a sound one from being read for good.
 */
static bool is_drivers_hang(unsigned general_hangs)
{
    return general_hangs > MOST_GENERAL_HANGS &&
           (general_hangs - MOST_GENERAL_HANGS) % GENERAL_HANGS_PER_TRY != 0;
}

static void blame_hang(struct worker *worker, struct suspect overdue, enum lateness lateness,
                       int64_t now_ns)
{
    struct supervisor *supervisor = worker->supervisor;
    unsigned *general_hangs = &supervisor->general_hangs[worker->kind];
    size_t stuck, gpus;
    struct suspect culprit =
        longest_in_call(worker, stuck_before_ns(worker, now_ns), &stuck, &gpus);

    if (culprit.gpu == NULL)
        culprit = overdue;
    if (now_ns - worker->since_ns > STEADY_NS)
        *general_hangs = 0;
    if (gpus > 1 && stuck == gpus && is_drivers_hang(++*general_hangs))
        give_up_worker(worker,
                       reason_of(STATUS_HUNG, "the driver has stopped answering for every GPU"),
                       now_ns);
    else if (!trace_of(worker, culprit)->inside)
        give_up_worker(
            worker,
            reason_ours(STATUS_ERROR, "the worker has stopped answering, outside any driver call"),
            now_ns);
    else
        judge_call(worker, culprit, gpus > 1, lateness, now_ns);
}

/* Initialisation wakes every GPU, which takes long without persistence mode, each time anew. */
int64_t blame_check_start(struct worker *worker, int64_t now_ns)
{
    struct supervisor *supervisor = worker->supervisor;
    unsigned *hangs = &supervisor->start_hangs[worker->kind];
    int64_t every_ns = overdue_look_every_ns(supervisor);
    struct wait *wait = &worker->wait;
    int64_t at_ns = max_i64(wait->looked_ns, worker->since_ns) + every_ns;
    char call[64];

    if (now_ns < at_ns)
        return at_ns;
    overdue_count_look(wait, worker, now_ns);
    worker_call_name(worker, START_TRACE, call, sizeof(call));
    bool silent =
        wait->silent_looks >= overdue_patience(START_PATIENCE * LOOKS_PER_TIMEOUT, *hangs);
    if (silent || wait->looks >= overdue_patience(LONGEST_WAITING * LOOKS_PER_TIMEOUT, *hangs)) {
        (*hangs)++;
        supervisor_retire(
            worker, silent ? not_running() : reason_of(STATUS_HUNG, "%s did not return", call),
            now_ns);
        return NEVER;
    }
    if (wait->looks >= START_PATIENCE * LOOKS_PER_TIMEOUT && !wait->warned) {
        wait->warned = true;
        supervisor->host->log(
            LEVEL_WARN,
            "%s is slow to return, as it can be without persistence mode; waiting for it", call);
        if (worker == supervisor->shared[WORKER_NVML])
            supervisor->host->on_slow_start(supervisor, call);
    }
    return now_ns + every_ns;
}

int64_t blame_deadline_ns(struct supervised *entity, int64_t now_ns)
{
    int64_t first_ns = NEVER;

    for (enum source source = 0; source < SOURCE_COUNT; source++)
        first_ns =
            min_i64(first_ns, overdue_next_look_ns((struct suspect){entity, source}, now_ns));
    return first_ns;
}

void blame_overdue_lanes(struct supervised *entity, int64_t now_ns)
{
    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        struct suspect suspect = {entity, source};
        struct worker *worker = entity->workers[worker_kind_of(source)];
        if (overdue_next_look_ns(suspect, now_ns) > now_ns)
            continue;
        enum lateness lateness = overdue_look(suspect, now_ns);
        if (lateness == LATE_SOON)
            ask_other_gpus(suspect, now_ns);
        else if (lateness == LATE_SILENT)
            give_up_worker(worker, not_running(), now_ns);
        else if (lateness != LATE_NOT_YET)
            blame_hang(worker, suspect, lateness, now_ns);
    }
}

static struct suspect find_crashed(const struct worker *worker)
{
    FOR_EACH_SUPERVISED(gpu, worker->supervisor) {
        FOR_EACH_SOURCE_OF(source, worker->kind) {
            struct suspect suspect = {gpu, source};
            if (gpu->workers[worker->kind] == worker && trace_of(worker, suspect)->crashed)
                return suspect;
        }
    }
    return (struct suspect){0};
}

/*
 * A library may crash for every GPU, so one is blamed if it crashes again while another works. An
 * earlier hang counts only if it was shown to be the GPU's own.
 */
static void judge_crash(struct worker *worker, struct suspect culprit, const char *what,
                        int64_t now_ns)
{
    const struct lane *lane = &culprit.gpu->monitor->lanes[culprit.source];
    const struct suspicion *earlier = &culprit.gpu->suspicions[culprit.source];
    bool is_again = earlier->status == STATUS_CRASHED || lane_is_blamed(lane);
    bool blamed = has_failed_before(culprit) &&
                  (is_only_gpu(culprit.gpu) ||
                   (is_again && another_gpu_works(culprit, NULL, earlier->since_ns, now_ns)));

    if (!blamed && lane->recovery.failures <= 2)
        ask_other_gpus(culprit, now_ns);
    take_out(worker, culprit, STATUS_CRASHED, what, blamed, now_ns);
}

/* NULL if a library may have ended the worker. */
static const struct reason *ended_from_outside(const struct worker *worker, int wait_status)
{
    int signal_number = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;

    if (worker->traces[START_TRACE].leaving)
        return reason_ours(STATUS_CRASHED, "the worker was told to end by another process");
    if (signal_number == SIGKILL)
        return reason_ours(STATUS_CRASHED, "the worker was killed, perhaps for its memory");
    if (signal_number == SIGXCPU)
        return reason_ours(STATUS_CRASHED, "the worker reached its limit on CPU time (RLIMIT_CPU)");
    if (signal_number == 0 || signal_number == SIGSEGV || signal_number == SIGBUS ||
        signal_number == SIGILL || signal_number == SIGFPE || signal_number == SIGABRT ||
        signal_number == SIGTRAP)
        return NULL;
    return reason_ours(STATUS_CRASHED, "the worker was ended by signal %d (%s)", signal_number,
                       strsignal(signal_number));
}

void blame_exit(struct worker *worker, int wait_status, int64_t now_ns)
{
    const struct reason *why = ended_from_outside(worker, wait_status);
    struct suspect culprit = find_crashed(worker);
    char what[96], call[64];
    size_t in_call, gpus;

    if (why != NULL) {
        supervisor_retire(worker, why, now_ns);
        return;
    }
    if (WIFSIGNALED(wait_status))
        snprintf(what, sizeof(what), "ended the process with signal %d (%s)", WTERMSIG(wait_status),
                 strsignal(WTERMSIG(wait_status)));
    else
        snprintf(what, sizeof(what), "ended the process with status %d", WEXITSTATUS(wait_status));
    /* A call that exits, or overflows its stack, runs no handler. */
    struct suspect in_flight = longest_in_call(worker, NEVER, &in_call, &gpus);
    if (culprit.gpu == NULL && in_call == 1)
        culprit = in_flight;
    if (culprit.gpu != NULL && trace_of(worker, culprit)->inside) {
        judge_crash(worker, culprit, what, now_ns);
    } else if (worker->traces[START_TRACE].inside) {
        worker_call_name(worker, START_TRACE, call, sizeof(call));
        supervisor_retire(worker, reason_of(STATUS_CRASHED, "%s %s", call, what), now_ns);
    } else {
        struct reason ours = *reason_ours(STATUS_CRASHED, "the worker %s", what);
        worker->supervisor->host->mention_memory_limit(&ours);
        supervisor_retire(worker, reason_intern(&ours), now_ns);
    }
}
