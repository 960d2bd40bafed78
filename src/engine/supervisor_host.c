/* Carries out what the supervisor decides, and tells it what the launcher reports. */
#include "base/clock.h"
#include "base/resource_limits.h"
#include "base/socket.h"
#include "engine/internal.h"
#include "engine/worker_link.h"

#include <errno.h>

static const struct reason *cannot_start(int error)
{
    struct reason why;

    limits_explain_start(&why, "a worker", error);
    return reason_intern(&why);
}

static const struct reason *spawn_worker(struct worker *worker, const char *visible)
{
    const struct engine *engine = worker->supervisor->context;

    if (!worker_link_spawn(worker, engine->loop, engine->launcher, visible, supervisor_take_reply))
        return cannot_start(errno);
    return NULL;
}

static bool kill_worker(struct worker *worker)
{
    const struct engine *engine = worker->supervisor->context;
    struct order order = {.kind = ORDER_KILL, .token = worker_link_token(worker)};

    return message_send(engine->launcher->fd, &order, sizeof(order), NULL, 0);
}

static void on_change(struct supervisor *supervisor)
{
    engine_wake(supervisor->context);
}

static void on_lane_change(struct supervised *entity)
{
    gpu_touch(entity->context);
}

static bool on_reply(struct supervised *entity, enum source source, const struct reply *reply)
{
    return gpu_take_reply(entity->context, source, reply);
}

static void on_start(struct worker *worker, const struct reply *reply)
{
    struct engine *engine = worker->supervisor->context;

    if (worker->kind == WORKER_PM)
        TEXT_COPY(engine->driver.cupti_path, reply->library);
    else if (reply->why.status == STATUS_OK)
        discovery_take_start(engine, worker, reply);
}

static void on_slow_start(struct supervisor *supervisor, const char *call)
{
    discovery_take_slow_start(supervisor->context, call);
}

static void on_no_start(struct supervisor *supervisor, const struct reason *why)
{
    discovery_take_failure(supervisor->context, why);
}

const struct supervisor_host engine_as_host = {
    .spawn = spawn_worker,
    .send = worker_link_send,
    .hang_up = worker_link_hang_up,
    .kill = kill_worker,
    .forget = worker_link_free,
    .mention_memory_limit = limits_mention_memory,
    .log = log_printf,
    .on_change = on_change,
    .on_lane_change = on_lane_change,
    .on_reply = on_reply,
    .on_start = on_start,
    .on_slow_start = on_slow_start,
    .on_no_start = on_no_start,
};

void engine_take_worker_notice(struct engine *engine, const struct notice *notice)
{
    struct worker *worker = LIST_FIRST(&engine->supervisor.workers);

    while (worker != NULL && worker_link_token(worker) != notice->token)
        worker = LIST_NEXT(worker, siblings);
    if (worker == NULL)
        return;
    if (notice->kind == NOTICE_SPAWNED) {
        worker->pid = notice->number;
        log_debug("started the %s worker %d", worker_kind_name(worker->kind), worker->pid);
        return;
    }
    if (notice->kind == NOTICE_REFUSED)
        supervisor_retire(worker, cannot_start(notice->number), clock_now_ns());
    supervisor_take_exit(worker, notice->number, clock_now_ns());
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
