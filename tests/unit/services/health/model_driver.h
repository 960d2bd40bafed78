/* The workers' threads in the simulated driver: calls that take time, wait for a lock, hang or
 * crash. */
#pragma once

#include "engine/worker_link.h"
#include "model_host.h"
#include "sources/nvidia/abi/nvml_abi.h"

#include <signal.h>

#define QUICK_CALL_NS (10 * MS / 1000)
#define ROUND_NS (250 * MS) /* after which a worker sends what it has */

enum {
    MOST_LANES = 3 * MOST_GPUS * SOURCE_COUNT,
    MOST_FIELDS = 64,
    FIELDS_PER_CALL = 16,
    NO_GPU = MOST_GPUS,
};

/* What a request asks for, and then what is found. */
struct errand {
    enum request_kind kind;
    unsigned lane, index, gpu;
    uint32_t serial;
    bool knows_gpu, cut_short;
    enum status status;
    int code;
    unsigned field_count, read_count, xid_count;
    struct {
        uint16_t id;
        int64_t value, at_ns;
    } fields[MOST_FIELDS];
    struct xid_event {
        uint16_t code;
        struct fault *fault; /* NULL for a harmless one */
    } xids[MOST_STEPS];
    uint32_t faults_shown; /* a bit for each of node.faults */
};

struct lock {
    struct thread *holder;
    TAILQ_HEAD(, thread) waiters;
};

enum thread_state {
    THREAD_IDLE,
    THREAD_QUEUED, /* for the lock */
    THREAD_CALLING,
    THREAD_AWAITING_XID,
};

struct thread {
    struct process *process;
    struct call_trace *trace;
    struct event wake;
    enum thread_state state;
    bool has_next, is_listening;
    unsigned gpu; /* of its session */
    int64_t began_ns;
    struct errand errand, next;
    struct xid_event pending[MOST_STEPS];
    unsigned pending_count;
    TAILQ_ENTRY(thread) waiters;
};

struct process {
    struct worker *link; /* NULL once the engine has hung up */
    uint32_t token;
    int64_t stopped_until_ns, last_return_ns;
    unsigned listed[MOST_GPUS], listed_count; /* as its nvmlInit found them */
    struct lock lock;
    struct event started, pinged, leaving;
    struct call_trace *traces;
    struct thread *threads[MOST_LANES];
    LIST_ENTRY(process) siblings;
};

static LIST_HEAD(, process) processes;
static struct lock machine_lock = {.waiters = TAILQ_HEAD_INITIALIZER(machine_lock.waiters)};

#define FOR_EACH_THREAD(variable, process)                     \
    for (struct thread **slot = (process)->threads, *variable; \
         slot < (process)->threads + MOST_LANES; slot++)       \
        if ((variable = *slot) != NULL)

static void process_answer(struct process *process, enum reply_kind kind,
                           const struct errand *errand);

static void process_end(struct process *process, int wait_status);

static struct lock *lock_of(struct thread *thread)
{
    return node.schedule.lock == LOCK_MACHINE   ? &machine_lock
           : node.schedule.lock == LOCK_PROCESS ? &thread->process->lock
                                                : NULL;
}

/* A call that outlasts the timeout is a hang, unless other GPUs are seen to wait as long. */
static int64_t call_time_ns(const struct process *process)
{
    bool all_wait = node.schedule.lock == LOCK_MACHINE && process->listed_count > 1;

    if (loop.now_ns >= node.slow_until_ns)
        return QUICK_CALL_NS;
    return all_wait ? node.slow_call_ns : min_i64(node.slow_call_ns, DRIVER_TIMEOUT_NS * 4 / 5);
}

static void run_call(struct thread *thread)
{
    thread->state = THREAD_CALLING;
    loop_plan(&thread->wake, loop.now_ns + call_time_ns(thread->process));
}

static void enter_call(struct thread *thread)
{
    struct lock *lock = lock_of(thread);

    thread->trace->started_ns = clock_now_ns();
    thread->trace->inside = true;
    if (lock != NULL && lock->holder != NULL) {
        thread->state = THREAD_QUEUED;
        TAILQ_INSERT_TAIL(&lock->waiters, thread, waiters);
        return;
    }
    if (lock != NULL)
        lock->holder = thread;
    run_call(thread);
}

static void drop_lock(struct thread *thread)
{
    struct lock *lock = lock_of(thread);

    if (thread->state == THREAD_QUEUED)
        TAILQ_REMOVE(&lock->waiters, thread, waiters);
    if (lock == NULL || lock->holder != thread ||
        (lock->holder = TAILQ_FIRST(&lock->waiters)) == NULL)
        return;
    TAILQ_REMOVE(&lock->waiters, lock->holder, waiters);
    run_call(lock->holder);
}

static void drop_pending_xids(struct thread *thread)
{
    for (unsigned i = 0; i < thread->pending_count; i++) {
        if (thread->pending[i].fault != NULL)
            thread->pending[i].fault->events_under_way--;
    }
    thread->pending_count = 0;
    thread->is_listening = false;
}

/* A GPU is looked for by its place in the list until it has said which it is. */
static void find_gpu(struct thread *thread)
{
    const struct process *process = thread->process;
    struct errand *errand = &thread->errand;

    thread->gpu = NO_GPU;
    for (unsigned i = 0; i < process->listed_count; i++) {
        if (errand->knows_gpu ? process->listed[i] == errand->gpu : i == errand->index) {
            thread->gpu = errand->gpu = process->listed[i];
            errand->index = i;
            break;
        }
    }
}

static void begin_errand(struct thread *thread)
{
    thread->state = THREAD_IDLE;
    if (!thread->has_next)
        return;
    thread->has_next = false;
    thread->errand = thread->next;
    thread->began_ns = loop.now_ns;
    if (thread->errand.kind != REQUEST_COLLECT)
        drop_pending_xids(thread);
    if (thread->errand.kind == REQUEST_OPEN)
        find_gpu(thread);
    if (thread->errand.kind == REQUEST_CLOSE)
        process_answer(thread->process, REPLY_DONE, &thread->errand);
    else
        enter_call(thread);
}

static void finish_errand(struct thread *thread)
{
    process_answer(thread->process, REPLY_DONE, &thread->errand);
    begin_errand(thread);
}

static void show(struct errand *errand, const struct fault *fault)
{
    if (fault != NULL)
        errand->faults_shown |= 1U << (fault - node.faults);
}

static void read_fields(struct thread *thread)
{
    struct errand *errand = &thread->errand;

    for (int i = 0; i < FIELDS_PER_CALL && errand->read_count < errand->field_count; i++) {
        struct fault *shown = NULL;
        unsigned at = errand->read_count++;
        errand->fields[at].value = node_read(thread->gpu, errand->fields[at].id, &shown);
        errand->fields[at].at_ns = loop.now_ns;
        show(errand, shown);
    }
    bool is_done = errand->read_count == errand->field_count;
    errand->cut_short = !is_done && loop.now_ns - thread->began_ns >= ROUND_NS;
    if (is_done || errand->cut_short)
        finish_errand(thread);
    else
        enter_call(thread);
}

static void take_xids(struct thread *thread, bool has_waited)
{
    if (thread->pending_count == 0 && !has_waited) {
        thread->state = THREAD_AWAITING_XID;
        thread->trace->started_ns = clock_now_ns();
        thread->trace->inside = thread->trace->waiting = true;
        loop_plan(&thread->wake, loop.now_ns + XID_WAIT_MS * MS);
        return;
    }
    memcpy(thread->errand.xids, thread->pending, sizeof(thread->pending));
    thread->errand.xid_count = thread->pending_count;
    thread->pending_count = 0;
    finish_errand(thread);
}

static void fail_errand(struct thread *thread)
{
    struct errand *errand = &thread->errand;
    bool is_listed = thread->gpu != NO_GPU;

    errand->status = is_listed || errand->knows_gpu ? STATUS_GPU_LOST : STATUS_ERROR;
    errand->code = is_listed           ? NVML_GPU_IS_LOST
                   : errand->knows_gpu ? NVML_NOT_FOUND
                                       : NVML_INVALID_ARGUMENT;
    errand->read_count = 0;
    if (errand->lane % SOURCE_COUNT == SOURCE_NVML)
        show(errand, loss_of(thread->gpu));
    drop_pending_xids(thread);
    finish_errand(thread);
}

/* With one GPU, nothing tells the driver's fault from the GPU's. So those need several. */
static bool fails_to_return(struct thread *thread)
{
    bool has_several = thread->process->listed_count > 1;

    if (fault_of(thread->gpu, STEP_HUNG) != NULL)
        return true;
    if (has_several && loop.now_ns < node.hangs_until_ns) {
        loop_plan(&thread->wake, node.hangs_until_ns);
        return true;
    }
    if (fault_of(thread->gpu, STEP_CRASHING) == NULL && !node.next_call_crashes &&
        !(has_several && loop.now_ns < node.crashes_until_ns))
        return false;
    TRACE("  worker %u crashes in a call for GPU %u", thread->process->token, thread->gpu);
    node.next_call_crashes = false;
    thread->trace->crashed = true;
    process_end(thread->process, SIGSEGV);
    return true;
}

static void on_call_return(evutil_socket_t fd, short what, void *context)
{
    struct thread *thread = context;
    bool has_waited = thread->state == THREAD_AWAITING_XID;
    bool is_for_xids = thread->errand.lane % SOURCE_COUNT == SOURCE_EVENTS;

    if (fails_to_return(thread))
        return;
    if (!has_waited) {
        call_trace_return(thread->trace, thread->process->last_return_ns, clock_now_ns());
        thread->process->last_return_ns = loop.now_ns;
        drop_lock(thread);
    } else {
        thread->trace->started_ns = clock_now_ns();
    }
    thread->trace->inside = thread->trace->waiting = false;
    if (thread->gpu == NO_GPU || loss_of(thread->gpu) != NULL) {
        fail_errand(thread);
    } else if (thread->errand.kind == REQUEST_OPEN) {
        thread->is_listening = is_for_xids;
        finish_errand(thread);
    } else if (is_for_xids) {
        take_xids(thread, has_waited);
    } else {
        read_fields(thread);
    }
}

static void driver_raise_xid(unsigned gpu, struct xid_event event)
{
    struct process *process;

    LIST_FOREACH(process, &processes, siblings) {
        FOR_EACH_THREAD(thread, process)
        {
            if (!thread->is_listening || thread->gpu != gpu)
                continue;
            thread->pending[thread->pending_count++] = event;
            if (event.fault != NULL)
                event.fault->events_under_way++;
            if (thread->state == THREAD_AWAITING_XID)
                loop_plan(&thread->wake, loop.now_ns);
        }
    }
}
