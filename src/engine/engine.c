/*
 * The engine works in turns. A reply, a notice from the launcher or a client's request only changes
 * state and calls engine_wake(). Then take_turn() does all that is due, and sets a timer for the
 * next thing that will be.
 */
#include "base/clock.h"
#include "base/log.h"
#include "base/memory_room.h"
#include "base/socket.h"
#include "base/trouble.h"
#include "engine/internal.h"

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>

/* What everything but the hardware buffers takes with one pm worker, and with each further one. */
#define BASE_MEMORY_BYTES (176 * MIB)
#define PM_WORKER_BYTES (136 * MIB)

void engine_wake(struct engine *engine)
{
    static const struct timeval at_once;

    /* As a timer, it lets the loop serve its sockets between two turns. */
    evtimer_add(engine->soon, &at_once);
}

/* Returns when the next is due. Any reply can bring a turn, so the others cost one comparison. */
static int64_t advance_due_gpus(struct engine *engine, int64_t now_ns)
{
    int64_t wake_ns = NEVER;

    FOR_EACH_MONITORED(gpu, engine) {
        if (gpu->wake_ns <= now_ns)
            gpu_advance(gpu, now_ns);
        wake_ns = min_i64(wake_ns, gpu->wake_ns);
    }
    return wake_ns;
}

int64_t engine_paused_ns(const struct engine *engine)
{
    int64_t late_ns = clock_now_ns() - engine->wake_ns;

    return engine->paused_ns + (late_ns > SECOND ? late_ns : 0);
}

/*
 * Each GPU sends the requests that are due, discovery adds GPUs, and the supervisor starts or ends
 * workers to match. Last, the health service and the watches look at the result.
 */
static void take_turn(int fd, short what, void *argument)
{
    struct engine *engine = argument;
    struct watch *watch;
    int64_t now_ns = clock_now_ns();

    (void)fd;
    (void)what;
    engine->paused_ns = engine_paused_ns(engine);
    engine->wake_ns = NEVER;
    int64_t wake_ns = advance_due_gpus(engine, now_ns);
    bool scans = engine->discovery.scanning;
    int64_t discovery_ns = discovery_advance(engine, now_ns);
    /* GPUs that have just been found have yet to claim their worker. */
    if (scans)
        wake_ns = advance_due_gpus(engine, now_ns);
    int64_t workers_ns = supervisor_advance(&engine->supervisor, engine->discovery.wanted, now_ns);
    wake_ns = min_i64(wake_ns, min_i64(discovery_ns, workers_ns));
    if (engine->observer.on_turn != NULL)
        engine->observer.on_turn(engine->observer.context);
    LIST_FOREACH(watch, &engine->watches, siblings) {
        if (watch->on_change != NULL)
            watch->on_change(watch->context);
    }
    if (wake_ns != NEVER) {
        engine->wake_ns = max_i64(wake_ns, now_ns);
        struct timeval delay = clock_timeval(wake_ns - clock_now_ns());
        evtimer_add(engine->timer, &delay);
    }
}

void engine_observe(struct engine *engine, const struct engine_observer *observer)
{
    engine->observer = observer != NULL ? *observer : (struct engine_observer){0};
}

const struct engine_observer *engine_observer(const struct engine *engine)
{
    return &engine->observer;
}

void engine_set_findings(struct engine *engine, struct findings_service *findings)
{
    engine->findings = findings;
}

struct findings_service *engine_findings(const struct engine *engine)
{
    return engine->findings;
}

bool engine_ask_for_kernel_log(struct engine *engine)
{
    struct order order = {.kind = ORDER_OPEN_LOG};

    return message_send(engine->launcher->fd, &order, sizeof(order), NULL, 0);
}

/* The launcher says that a worker has started or ended, or hands over the kernel log. */
static void on_notice(int fd, short what, void *argument)
{
    struct engine *engine = argument;
    struct notice notice;
    int fds[MESSAGE_MAX_FDS];
    ssize_t size = message_receive(fd, &notice, sizeof(notice), fds);

    (void)what;
    if (size < 0 && errno == EAGAIN)
        return;
    if (size != (ssize_t)sizeof(notice)) {
        log_error("the launcher has ended, so no worker could be started again");
        event_base_loopbreak(engine->loop);
        engine->driver.launcher_lost = true;
        return;
    }
    if (notice.kind == NOTICE_LOG)
        OBSERVE(engine, on_kernel_log, fds[0], notice.number);
    else
        engine_take_worker_notice(engine, &notice);
    engine->generation++;
    engine_wake(engine);
}

/* Under a cgroup's limit, buffers get at most half of the room, and more pm workers the rest. */
static void fit_in_memory(struct engine *engine)
{
    size_t limit = memory_room_read("/").limit_bytes;
    size_t room = limit > BASE_MEMORY_BYTES ? limit - BASE_MEMORY_BYTES : 0;
    size_t *cap = &engine->settings.monitor.buffer_cap_bytes;

    if (*cap > room / 2)
        *cap = room / 2;
    engine->supervisor.spare_pm_workers = (room - *cap) / PM_WORKER_BYTES;
}

struct engine *engine_new(struct event_base *loop, struct launcher *launcher,
                          const struct engine_settings *settings)
{
    struct engine *engine = xcalloc(1, sizeof(*engine));

    engine->loop = loop;
    engine->launcher = launcher;
    engine->settings = *settings;
    engine->entity_sources = entity_sources;
    engine->epoch_ns = engine->wake_ns = clock_now_ns();
    engine->driver.why = reason_of(STATUS_PENDING, "the driver has not answered yet");
    engine->discovery.wanted = true;
    engine->supervisor = (struct supervisor){.host = &engine_as_host,
                                             .context = engine,
                                             .driver_timeout_ns = settings->driver_timeout_ns};
    fit_in_memory(engine);
    engine->timer = evtimer_new(loop, take_turn, engine);
    engine->soon = evtimer_new(loop, take_turn, engine);
    engine->notices = event_new(loop, launcher->fd, EV_READ | EV_PERSIST, on_notice, engine);
    event_add(engine->notices, NULL);
    engine_wake(engine);
    return engine;
}

void engine_free(struct engine *engine)
{
    if (engine == NULL)
        return;
    supervisor_free_workers(&engine->supervisor);
    for (unsigned slot = 0; slot < MAX_ENTITIES; slot++) {
        if (engine->gpus[slot] != NULL)
            gpu_free(engine->gpus[slot]);
    }
    event_free(engine->notices);
    event_free(engine->soon);
    event_free(engine->timer);
    free(engine);
}

const struct engine_settings *engine_settings(const struct engine *engine)
{
    return &engine->settings;
}

const struct driver_state *engine_driver(const struct engine *engine)
{
    return &engine->driver;
}

struct gpu *engine_gpu(const struct engine *engine, unsigned id)
{
    return id < MAX_GPUS ? engine->gpus[id] : NULL;
}

struct gpu *engine_next_gpu(const struct engine *engine, const struct gpu *previous)
{
    for (unsigned id = previous != NULL ? previous->id + 1 : 0; id < MAX_GPUS; id++) {
        if (engine->gpus[id] != NULL)
            return engine->gpus[id];
    }
    return NULL;
}

uint64_t engine_generation(const struct engine *engine)
{
    return engine->generation + trouble_changes();
}

void engine_show_change(struct engine *engine)
{
    engine->generation++;
}

int64_t engine_epoch_ns(const struct engine *engine)
{
    return engine->epoch_ns;
}
