/* Pausing, releasing and restarting a GPU's collection. */
#include "base/clock.h"
#include "engine/internal.h"

#include <stdio.h>

static void record(struct gpu *gpu, const char *what, const char *by)
{
    char text[256];

    snprintf(text, sizeof(text), "%s by %s", what, by);
    journal_add_control(&gpu->journal, text);
    gpu_touch(gpu);
}

/* NVML opens every GPU as it starts, and only the end of a process closes them. */
static bool may_have_handle(const struct worker *worker, const struct gpu *gpu)
{
    return worker->state != WORKER_WAITING &&
           (worker->kind == WORKER_NVML || worker->visible[gpu->id]);
}

bool engine_has_released_gpu(const struct engine *engine)
{
    FOR_EACH_GPU(gpu, engine) {
        if (gpu->monitor.hold == HOLD_RELEASED)
            return true;
    }
    return false;
}

static void spread_release(struct engine *engine)
{
    bool released = engine_has_released_gpu(engine);

    FOR_EACH_GPU(gpu, engine) {
        if (gpu->monitor.node_released == released)
            continue;
        gpu->monitor.node_released = released;
        if (released)
            monitor_refresh(&gpu->monitor);
        else
            monitor_forgive(&gpu->monitor);
        instances_follow(gpu);
        gpu_touch(gpu);
    }
}

void engine_hold(struct gpu *gpu, enum hold hold, const char *by)
{
    static const char *const verbs[] = {"resumed", "paused", "released"};
    struct worker *worker;

    if (gpu->monitor.hold == hold)
        return;
    gpu->monitor.hold = hold;
    record(gpu, verbs[hold], by);
    LIST_FOREACH(worker, &gpu->engine->supervisor.workers, siblings) {
        if (hold == HOLD_RELEASED &&
            (may_have_handle(worker, gpu) || gpu->supervised.workers[worker->kind] == worker))
            supervisor_retire(worker, NULL, clock_now_ns());
    }
    if (hold == HOLD_NONE)
        monitor_forgive(&gpu->monitor);
    else
        monitor_refresh(&gpu->monitor);
    instances_follow(gpu);
    spread_release(gpu->engine);
}

bool engine_is_settled(const struct gpu *gpu)
{
    bool released = gpu->monitor.hold == HOLD_RELEASED;
    const struct worker *worker;

    if (gpu->monitor.hold == HOLD_NONE)
        return true;
    LIST_FOREACH(worker, &gpu->engine->supervisor.workers, siblings) {
        if (worker->state >= WORKER_RETIRING && may_have_handle(worker, gpu) &&
            (released || worker->kind == WORKER_PM))
            return false;
    }
    return gpu->monitor.lanes[SOURCE_PM].phase == LANE_CLOSED;
}

void engine_restart(struct gpu *gpu, const char *by)
{
    record(gpu, "restarted", by);
    for (enum worker_kind kind = 0; kind < WORKER_KINDS; kind++) {
        struct worker *worker = gpu->supervised.workers[kind];
        size_t users = 0;
        FOR_EACH_GPU(other, gpu->engine)
            users += other->supervised.workers[kind] == worker;
        if (worker != NULL && users == 1)
            supervisor_retire(worker, NULL, clock_now_ns());
        else
            placement_detach(&gpu->supervised, kind, clock_now_ns());
    }
    gpu->monitor.pm.overflows = 0;
    FOR_EACH_PART(part, gpu) {
        for (enum source source = 0; source < SOURCE_COUNT; source++)
            part->monitor.lanes[source].restarts += part->monitor.lanes[source].wanted;
        monitor_forgive(&part->monitor);
        gpu_touch(part);
    }
}
