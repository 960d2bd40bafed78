/* When workers start and end. */
#include "engine/supervision/internal.h"

#include <stdio.h>

#define CLOSING_LOOK_NS (500 * MS)
#define CLOSING_NS (CLOSING_LOOKS * CLOSING_LOOK_NS)
#define GATHERING_NS (500 * MS)
#define WORTH_KEEPING_NS (5 * SECOND)
enum {
    CLOSING_LOOKS = 5,
    MOST_UNKILLABLE = 2
};

static bool comes_before(const struct supervised *a, const struct supervised *b)
{
    return a->gpu_id != b->gpu_id ? a->gpu_id < b->gpu_id : a->slot < b->slot;
}

void supervisor_enrol(struct supervisor *supervisor, struct supervised *entity)
{
    struct supervised *previous = NULL;

    FOR_EACH_SUPERVISED(other, supervisor)
        previous = comes_before(other, entity) ? other : previous;
    if (previous != NULL)
        LIST_INSERT_AFTER(previous, entity, siblings);
    else
        LIST_INSERT_HEAD(&supervisor->entities, entity, siblings);
    supervisor->by_slot[entity->slot] = entity;
    entity->supervisor = supervisor;
}

void supervisor_withdraw(struct supervised *entity)
{
    entity->supervisor->by_slot[entity->slot] = NULL;
    LIST_REMOVE(entity, siblings);
}

void supervisor_free_workers(struct supervisor *supervisor)
{
    while (!LIST_EMPTY(&supervisor->workers))
        worker_free(LIST_FIRST(&supervisor->workers));
}

void supervisor_retire(struct worker *worker, const struct reason *why, int64_t now_ns)
{
    struct supervisor *supervisor = worker->supervisor;

    if (worker->state >= WORKER_RETIRING)
        return;
    if (supervisor->shared[worker->kind] == worker) {
        supervisor->shared[worker->kind] = NULL;
        if (worker->kind == WORKER_NVML && why != NULL && worker->state != WORKER_RUNNING)
            supervisor->host->on_no_start(supervisor, why);
    }
    FOR_EACH_SUPERVISED(entity, supervisor) {
        if (entity->workers[worker->kind] == worker)
            placement_release(entity, worker->kind, why, now_ns);
    }
    if (worker->link != NULL)
        supervisor->host->hang_up(worker);
    worker_set_state(worker, WORKER_RETIRING, now_ns);
    supervisor->host->on_change(supervisor);
}

static void take_start(struct worker *worker, const struct reply *reply, int64_t now_ns)
{
    struct supervisor *supervisor = worker->supervisor;

    supervisor->start_hangs[worker->kind] = 0;
    if (reply->why.status == STATUS_OK)
        worker_set_state(worker, WORKER_RUNNING, now_ns);
    else
        supervisor_retire(worker, reason_intern(&reply->why), now_ns);
    /* The requests that waited for it have deadlines now. */
    FOR_EACH_SUPERVISED(entity, supervisor) {
        if (entity->workers[worker->kind] == worker)
            supervisor->host->on_lane_change(entity);
    }
    supervisor->host->on_start(worker, reply);
}

static void take_answer(struct worker *worker, const struct reply *reply)
{
    struct supervised *entity = worker->supervisor->by_slot[reply->lane / SOURCE_COUNT];
    enum source source = reply->lane % SOURCE_COUNT;

    if (entity == NULL || entity->workers[worker_kind_of(source)] != worker)
        return;

    bool was_collecting = entity->monitor->lanes[source].phase == LANE_COLLECTING;
    if (worker->supervisor->host->on_reply(entity, source, reply) && was_collecting)
        entity->hangs[source] = 0;
}

void supervisor_take_reply(struct worker *worker, const struct reply *reply, int64_t now_ns)
{
    worker->heard_ns = now_ns;
    worker->pinged = false;
    if (reply != NULL && reply->kind == REPLY_ALIVE)
        return;
    worker->supervisor->host->on_change(worker->supervisor);
    if (reply == NULL || (reply->kind == REPLY_STARTED) != (worker->state == WORKER_STARTING))
        supervisor_retire(worker, reason_ours(STATUS_CRASHED, "the worker sent nonsense"), now_ns);
    else if (reply->kind == REPLY_STARTED)
        take_start(worker, reply, now_ns);
    else
        take_answer(worker, reply);
}

void supervisor_take_exit(struct worker *worker, int wait_status, int64_t now_ns)
{
    if (worker->state < WORKER_RETIRING)
        blame_exit(worker, wait_status, now_ns);
    worker_free(worker);
}

struct worker *supervisor_shared(struct supervisor *supervisor, enum worker_kind kind,
                                 int64_t now_ns)
{
    if (supervisor->shared[kind] == NULL)
        supervisor->shared[kind] = worker_new(supervisor, kind, SHARED, now_ns);
    return supervisor->shared[kind];
}

/* cuInit fails for all if it meets a lost GPU, and it opens every GPU that it sees. */
static void list_visible(struct worker *worker, char visible[VISIBLE_LIST_SIZE])
{
    size_t length = 0;

    FOR_EACH_WHOLE(gpu, worker->supervisor) {
        const struct monitor *monitor = gpu->monitor;
        bool may_join = worker->owner == SHARED && !gpu->isolated[WORKER_PM] &&
                        monitor_is_identified(monitor) && monitor->hold != HOLD_RELEASED &&
                        monitor->lanes[SOURCE_NVML].failure == NULL;
        if ((may_join || gpu->workers[WORKER_PM] == worker) && length < VISIBLE_LIST_SIZE) {
            worker->visible[gpu->gpu_id] = true;
            length += (size_t)snprintf(visible + length, VISIBLE_LIST_SIZE - length, "%s%s",
                                       length ? "," : "", monitor->identity.uuid);
        }
    }
}

/* When the worker may be spawned; NEVER while too many of its predecessors cannot be killed. */
static int64_t spawn_time(const struct worker *worker)
{
    const struct worker *other;
    int64_t at_ns = 0;
    unsigned unkillable = 0;

    LIST_FOREACH(other, &worker->supervisor->workers, siblings) {
        if (other->kind != worker->kind)
            continue;
        /* Its sessions are still open, and its memory still counts. */
        if (other->state == WORKER_RETIRING && other->kind == WORKER_PM)
            at_ns = max_i64(at_ns, min_i64(other->since_ns, worker->since_ns) + CLOSING_NS);
        unkillable += other->state == WORKER_KILLED && other->owner == worker->owner;
    }
    FOR_EACH_WHOLE(gpu, worker->supervisor) {
        if (worker->kind == WORKER_PM && gpu->monitor->lanes[SOURCE_NVML].phase == LANE_OPENING)
            at_ns = max_i64(at_ns, worker->since_ns + GATHERING_NS);
    }
    return unkillable >= MOST_UNKILLABLE ? NEVER : at_ns;
}

static int64_t try_spawn(struct worker *worker, int64_t now_ns)
{
    int64_t at_ns = spawn_time(worker);

    if (at_ns == NEVER) {
        supervisor_retire(worker,
                          reason_of(STATUS_HUNG,
                                    "earlier workers are stuck in the driver and cannot "
                                    "be killed, so no more are started until one ends"),
                          now_ns);
        return NEVER;
    }
    if (now_ns < at_ns)
        return at_ns;

    char visible[VISIBLE_LIST_SIZE] = "";
    if (worker->kind == WORKER_PM)
        list_visible(worker, visible);

    const struct reason *why = worker->supervisor->host->spawn(worker, visible);
    if (why != NULL)
        supervisor_retire(worker, why, now_ns);
    else
        worker_set_state(worker, WORKER_STARTING, now_ns);
    return now_ns;
}

static bool has_lanes_to_serve(const struct worker *worker, int64_t now_ns)
{
    FOR_EACH_SUPERVISED(gpu, worker->supervisor) {
        FOR_EACH_SOURCE_OF(source, worker->kind) {
            const struct lane *lane = &gpu->monitor->lanes[source];
            if (gpu->workers[worker->kind] == worker &&
                (lane->phase != LANE_CLOSED ||
                 (lane->wanted && lane->open_at_ns < now_ns + WORTH_KEEPING_NS)))
                return true;
        }
    }
    return false;
}

static int64_t hurry_exit(struct worker *worker, int64_t now_ns)
{
    const struct supervisor_host *host = worker->supervisor->host;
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

    if (!host->kill(worker))
        return now_ns + 100 * MS;
    host->log(LEVEL_WARN, "the %s worker %d did not end when asked, so it is being killed",
              worker_kind_name(worker->kind), worker->pid);
    worker_set_state(worker, WORKER_KILLED, now_ns);
    return NEVER;
}

static int64_t advance_worker(struct worker *worker, int64_t now_ns)
{
    switch (worker->state) {
    case WORKER_WAITING:
        return try_spawn(worker, now_ns);
    case WORKER_STARTING:
        return blame_check_start(worker, now_ns);
    case WORKER_RETIRING:
        return hurry_exit(worker, now_ns);
    default:
        return NEVER;
    }
}

int64_t supervisor_advance(struct supervisor *supervisor, bool wants_gpu_list, int64_t now_ns)
{
    int64_t wake_ns = NEVER;
    struct worker *next;

    for (struct worker *worker = LIST_FIRST(&supervisor->workers); worker != NULL; worker = next) {
        bool lists_gpus = wants_gpu_list && worker == supervisor->shared[WORKER_NVML];
        if (worker->state < WORKER_RETIRING && !lists_gpus && !has_lanes_to_serve(worker, now_ns))
            supervisor_retire(worker, NULL, now_ns);
        wake_ns = min_i64(wake_ns, advance_worker(worker, now_ns));
        next = LIST_NEXT(worker, siblings);
        /* One that was never spawned has no exit to wait for. */
        if (worker->state >= WORKER_RETIRING && worker->link == NULL)
            worker_free(worker);
    }
    return wake_ns;
}
