#include "engine/supervision/overdue.h"

enum {
    SLOWNESS_MARGIN = 3 /* a call may take this many times what others have taken */
};

/* What the other calls say about the driver while one call waits. */
struct pace {
    int64_t returned_ns, free_ns; /* the latest in the same worker */
    int64_t longest_ns;           /* in any worker, since the kernel has locks too */
};

static struct worker *worker_of(struct suspect suspect)
{
    return suspect.gpu->workers[worker_kind_of(suspect.source)];
}

int64_t overdue_look_every_ns(const struct supervisor *supervisor)
{
    return supervisor->driver_timeout_ns / LOOKS_PER_TIMEOUT;
}

unsigned overdue_patience(unsigned looks, unsigned hangs)
{
    return (unsigned)backoff_ns(hangs + 1, looks, (int64_t)MOST_PATIENCE * looks);
}

void overdue_count_look(struct wait *wait, struct worker *worker, int64_t now_ns)
{
    if (wait->looked_ns == 0 || worker->heard_ns > wait->looked_ns) {
        wait->looks++;
        wait->stuck_looks++;
        wait->silent_looks = 0;
    } else {
        wait->silent_looks++;
    }
    wait->looked_ns = now_ns;
    worker_ping(worker);
}

/* A wait for Xids begins only once the call has had its turn at the lock, which nothing shows. */
static int64_t longest_wait_ns(const struct lane *lane, const struct call_trace *trace)
{
    int64_t wait_ns = (lane->sent_as_slow ? SLOW_XID_WAIT_MS : XID_WAIT_MS) * MS;

    return 2 * wait_ns + SLOWNESS_MARGIN * min_i64(max_i64(trace->took_ns, 0), wait_ns);
}

/* When the lane last showed progress; NEVER if it is owed nothing. */
static int64_t began_ns(struct suspect suspect, int64_t now_ns)
{
    const struct lane *lane = &suspect.gpu->monitor->lanes[suspect.source];
    const struct worker *worker = worker_of(suspect);

    if (worker == NULL || worker->state != WORKER_RUNNING || !lane_is_waiting(lane))
        return NEVER;

    const struct call_trace *trace = trace_of(worker, suspect);
    int64_t wait_ns = trace->waiting ? longest_wait_ns(lane, trace) : 0;
    int64_t active_ns = max_i64(trace->started_ns, trace->returned_ns);

    /* A worker goes on after `now_ns`, but a time far ahead would put the next look off for ever.
     */
    if (active_ns > now_ns + worker->supervisor->driver_timeout_ns)
        active_ns = 0;
    return max_i64(max_i64(lane->sent_ns, worker->since_ns), active_ns) + wait_ns;
}

int64_t overdue_next_look_ns(struct suspect suspect, int64_t now_ns)
{
    const struct wait *wait = &suspect.gpu->waits[suspect.source];
    int64_t from_ns = began_ns(suspect, now_ns);

    if (from_ns == NEVER)
        return NEVER;
    return (from_ns == wait->began_ns ? wait->looked_ns : from_ns) +
           overdue_look_every_ns(suspect.gpu->supervisor);
}

static struct pace measure_pace(struct suspect suspect, int64_t since_ns)
{
    const struct worker *own = worker_of(suspect);
    struct pace pace = {.longest_ns = trace_of(own, suspect)->took_ns};

    FOR_EACH_SUPERVISED(gpu, suspect.gpu->supervisor) {
        for (enum source source = 0; source < SOURCE_COUNT; source++) {
            struct suspect other = {gpu, source};
            const struct worker *worker = worker_of(other);
            if (worker == NULL || worker->state != WORKER_RUNNING)
                continue;
            const struct call_trace *trace = trace_of(worker, other);
            if (trace->longest_until_ns > since_ns)
                pace.longest_ns = max_i64(pace.longest_ns, trace->longest_ns);
            if (worker == own) {
                pace.returned_ns = max_i64(pace.returned_ns, trace->returned_ns);
                pace.free_ns = max_i64(pace.free_ns, trace->found_free_ns);
            }
        }
    }
    return pace;
}

enum lateness overdue_look(struct suspect suspect, int64_t now_ns)
{
    struct wait *wait = &suspect.gpu->waits[suspect.source];
    int64_t timeout_ns = suspect.gpu->supervisor->driver_timeout_ns;
    int64_t every_ns = overdue_look_every_ns(suspect.gpu->supervisor),
            from_ns = began_ns(suspect, now_ns);
    unsigned hangs = suspect.gpu->hangs[suspect.source];
    unsigned allowed = overdue_patience(LOOKS_PER_TIMEOUT, hangs);

    if (from_ns > now_ns - every_ns)
        return LATE_NOT_YET;
    if (from_ns != wait->began_ns)
        *wait = (struct wait){.began_ns = from_ns};
    overdue_count_look(wait, worker_of(suspect), now_ns);
    if (wait->silent_looks > 0)
        return wait->silent_looks >= allowed ? LATE_SILENT : LATE_NOT_YET;

    struct pace pace = measure_pace(suspect, from_ns);
    /* Unless a later call found the driver free, this one may be waiting for a lock. */
    if (pace.free_ns < max_i64(from_ns + CALL_GAP_NS, now_ns - allowed * every_ns)) {
        int64_t still_ns = now_ns - min_i64(pace.returned_ns, now_ns);
        wait->stuck_looks = (unsigned)min_i64(wait->stuck_looks, still_ns / every_ns + 1);
    }
    int64_t slow_ns = min_i64(pace.longest_ns, MOST_PATIENCE * timeout_ns / SLOWNESS_MARGIN);
    allowed = (unsigned)max_i64(allowed, SLOWNESS_MARGIN * slow_ns / every_ns);
    if (wait->stuck_looks >= allowed)
        return LATE_OVERDUE;
    if (wait->looks >= overdue_patience(LONGEST_WAITING * LOOKS_PER_TIMEOUT, hangs))
        return LATE_QUEUED;
    if (wait->warned || wait->stuck_looks < allowed / 2)
        return LATE_NOT_YET;
    wait->warned = true;
    return LATE_SOON;
}

bool overdue_is_held_up(struct supervised *gpu, int64_t now_ns)
{
    FOR_EACH_MEMBER(part, gpu) {
        for (enum source source = 0; source < SOURCE_COUNT; source++) {
            const struct wait *wait = &part->waits[source];
            if (wait->looks >= 2 &&
                wait->began_ns == began_ns((struct suspect){part, source}, now_ns))
                return true;
        }
    }
    return false;
}
