/* When workers start and end. */
#include "base/clock.h"
#include "base/log.h"
#include "base/resource_limits.h"
#include "base/socket.h"
#include "engine/internal.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define CLOSING_LOOK_NS (500 * MS)
#define CLOSING_NS (CLOSING_LOOKS * CLOSING_LOOK_NS)
#define GATHERING_NS (500 * MS)
#define WORTH_KEEPING_NS (5 * SECOND)
enum {
    CLOSING_LOOKS = 5,
    MOST_UNKILLABLE = 2
};

void supervisor_retire(struct engine *engine, struct worker *worker, const struct reason *why)
{
    if (worker->state >= WORKER_RETIRING)
        return;
    if (engine->supervisor.shared[worker->kind] == worker) {
        engine->supervisor.shared[worker->kind] = NULL;
        if (worker->kind == WORKER_NVML && why != NULL && worker->state != WORKER_RUNNING)
            discovery_take_failure(engine, why);
    }
    FOR_EACH_ENTITY(gpu, engine) {
        if (gpu->workers[worker->kind] == worker)
            placement_release(gpu, worker->kind, why);
    }
    /* One that was never spawned has nothing to wait for; supervisor_advance frees it. */
    if (worker->state == WORKER_WAITING)
        worker->token = 0;
    worker_hang_up(worker);
    worker_set_state(worker, WORKER_RETIRING);
    engine_wake(engine);
}

static void take_start(struct engine *engine, struct worker *worker, const struct reply *reply)
{
    engine->supervisor.start_hangs[worker->kind] = 0;
    if (worker->kind == WORKER_PM)
        TEXT_COPY(engine->driver.cupti_path, reply->library);
    if (reply->why.status != STATUS_OK) {
        supervisor_retire(engine, worker, reason_intern(&reply->why));
        return;
    }
    worker_set_state(worker, WORKER_RUNNING);
    /* The requests that waited for it have deadlines now. */
    FOR_EACH_ENTITY(gpu, engine) {
        if (gpu->workers[worker->kind] == worker)
            gpu_touch(gpu);
    }
    if (worker->kind == WORKER_NVML)
        discovery_take_start(engine, worker, reply);
}

static void on_reply(void *context, struct worker *worker, const struct reply *reply)
{
    struct engine *engine = context;

    engine_wake(engine);
    if (reply == NULL || (reply->kind == REPLY_STARTED) != (worker->state == WORKER_STARTING)) {
        supervisor_retire(engine, worker, reason_ours(STATUS_CRASHED, "the worker sent nonsense"));
    } else if (reply->kind == REPLY_STARTED) {
        take_start(engine, worker, reply);
    } else {
        struct gpu *gpu = engine->gpus[reply->lane / SOURCE_COUNT];
        enum source source = reply->lane % SOURCE_COUNT;
        if (gpu != NULL && gpu->workers[worker_kind_of(source)] == worker)
            gpu_take_reply(gpu, source, reply);
    }
}

struct worker *supervisor_add(struct engine *engine, enum worker_kind kind, int owner)
{
    struct worker *worker = worker_new(kind, owner);

    worker->on_reply = on_reply;
    worker->context = engine;
    LIST_INSERT_HEAD(&engine->supervisor.workers, worker, siblings);
    return worker;
}

struct worker *supervisor_shared(struct engine *engine, enum worker_kind kind)
{
    if (engine->supervisor.shared[kind] == NULL)
        engine->supervisor.shared[kind] = supervisor_add(engine, kind, SHARED);
    return engine->supervisor.shared[kind];
}

/* cuInit fails for all if it meets a lost GPU, and it opens every GPU that it sees. */
static void list_visible(const struct engine *engine, struct worker *worker, struct order *order)
{
    size_t length = 0;

    FOR_EACH_GPU(gpu, engine) {
        const struct monitor *monitor = &gpu->monitor;
        bool may_join = worker->owner == SHARED && !gpu->isolated[WORKER_PM] &&
                        monitor_is_identified(monitor) && monitor->hold != HOLD_RELEASED &&
                        monitor->lanes[SOURCE_NVML].failure == NULL;
        if ((may_join || gpu->workers[WORKER_PM] == worker) && length < sizeof(order->visible)) {
            worker->visible[gpu->id] = true;
            length += (size_t)snprintf(order->visible + length, sizeof(order->visible) - length,
                                       "%s%s", length ? "," : "", monitor->identity.uuid);
        }
    }
}

/* When the worker may be spawned; NEVER while too many of its predecessors cannot be killed. */
static int64_t spawn_time(const struct engine *engine, const struct worker *worker)
{
    const struct worker *other;
    int64_t at_ns = 0;
    unsigned unkillable = 0;

    LIST_FOREACH(other, &engine->supervisor.workers, siblings) {
        if (other->kind != worker->kind)
            continue;
        /* Its sessions are still open, and its memory still counts. */
        if (other->state == WORKER_RETIRING && other->kind == WORKER_PM)
            at_ns = max_i64(at_ns, min_i64(other->since_ns, worker->since_ns) + CLOSING_NS);
        unkillable += other->state == WORKER_KILLED && other->owner == worker->owner;
    }
    FOR_EACH_GPU(gpu, engine) {
        if (worker->kind == WORKER_PM && gpu->monitor.lanes[SOURCE_NVML].phase == LANE_OPENING)
            at_ns = max_i64(at_ns, worker->since_ns + GATHERING_NS);
    }
    return unkillable >= MOST_UNKILLABLE ? NEVER : at_ns;
}

static void fail_to_start(struct engine *engine, struct worker *worker, int error)
{
    struct reason why;

    limits_explain_start(&why, "a worker", error);
    supervisor_retire(engine, worker, reason_intern(&why));
}

static int64_t try_spawn(struct engine *engine, struct worker *worker, int64_t now_ns)
{
    int64_t at_ns = spawn_time(engine, worker);

    if (at_ns == NEVER) {
        supervisor_retire(engine, worker,
                          reason_of(STATUS_HUNG,
                                    "earlier workers are stuck in the driver and cannot "
                                    "be killed, so no more are started until one ends"));
        return NEVER;
    }
    if (now_ns < at_ns)
        return at_ns;

    struct order order = {0};
    if (worker->kind == WORKER_PM)
        list_visible(engine, worker, &order);
    if (!worker_spawn(worker, engine->loop, engine->launcher, &order))
        fail_to_start(engine, worker, errno);
    return now_ns;
}

static bool is_needed(const struct engine *engine, const struct worker *worker, int64_t now_ns)
{
    if (worker == engine->supervisor.shared[WORKER_NVML] && engine->discovery.wanted)
        return true;
    FOR_EACH_ENTITY(gpu, engine) {
        FOR_EACH_SOURCE_OF(source, worker->kind) {
            const struct lane *lane = &gpu->monitor.lanes[source];
            if (gpu->workers[worker->kind] == worker &&
                (lane->phase != LANE_CLOSED ||
                 (lane->wanted && lane->open_at_ns < now_ns + WORTH_KEEPING_NS)))
                return true;
        }
    }
    return false;
}

static int64_t hurry_exit(struct engine *engine, struct worker *worker, int64_t now_ns)
{
    struct wait *wait = &worker->wait;

    /* In looks, so that a pause of the machine does not use up its time to close sessions. */
    if (wait->looks < CLOSING_LOOKS) {
        int64_t at_ns = max_i64(wait->looked_ns, worker->since_ns) + CLOSING_LOOK_NS;
        if (now_ns < at_ns)
            return at_ns;
        wait->looked_ns = now_ns;
        if (++wait->looks < CLOSING_LOOKS)
            return now_ns + CLOSING_LOOK_NS;
    }

    struct order order = {.kind = ORDER_KILL, .token = worker->token};
    if (!message_send(engine->launcher->fd, &order, sizeof(order), NULL, 0))
        return now_ns + 100 * MS;
    log_warn("the %s worker %d did not end when asked, so it is being killed",
             worker_kind_name(worker->kind), worker->pid);
    worker_set_state(worker, WORKER_KILLED);
    return NEVER;
}

static int64_t advance_worker(struct engine *engine, struct worker *worker, int64_t now_ns)
{
    if (worker->state < WORKER_RETIRING && !is_needed(engine, worker, now_ns))
        supervisor_retire(engine, worker, NULL);
    switch (worker->state) {
    case WORKER_WAITING:
        return try_spawn(engine, worker, now_ns);
    case WORKER_STARTING:
        return blame_check_start(engine, worker, now_ns);
    case WORKER_RETIRING:
        return hurry_exit(engine, worker, now_ns);
    default:
        return NEVER;
    }
}

int64_t supervisor_advance(struct engine *engine, int64_t now_ns)
{
    int64_t wake_ns = NEVER;
    struct worker *next;

    for (struct worker *worker = LIST_FIRST(&engine->supervisor.workers); worker; worker = next) {
        wake_ns = min_i64(wake_ns, advance_worker(engine, worker, now_ns));
        next = LIST_NEXT(worker, siblings);
        if (worker->token == 0) {
            LIST_REMOVE(worker, siblings);
            worker_free(worker);
        }
    }
    return wake_ns;
}

void supervisor_take_notice(struct engine *engine, const struct notice *notice)
{
    struct worker *worker;

    LIST_FOREACH(worker, &engine->supervisor.workers, siblings) {
        if (worker->token != notice->token)
            continue;
        if (notice->kind == NOTICE_SPAWNED) {
            worker->pid = notice->number;
            log_debug("started the %s worker %d", worker_kind_name(worker->kind), worker->pid);
            return;
        }
        if (notice->kind == NOTICE_REFUSED)
            fail_to_start(engine, worker, notice->number);
        else if (worker->state < WORKER_RETIRING)
            blame_exit(engine, worker, notice->number);
        LIST_REMOVE(worker, siblings);
        worker_free(worker);
        return;
    }
}

size_t engine_list_workers(const struct engine *engine, struct worker_summary *out, size_t capacity)
{
    const struct worker *worker;
    size_t count = 0;

    LIST_FOREACH(worker, &engine->supervisor.workers, siblings) {
        if (count < capacity && worker->state != WORKER_WAITING)
            out[count++] = (struct worker_summary){worker->kind, worker->pid, worker->owner,
                                                   worker->state >= WORKER_RETIRING};
    }
    return count;
}
