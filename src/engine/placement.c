/* Which worker serves which GPU. */
#include "base/clock.h"
#include "engine/internal.h"

void placement_release(struct gpu *gpu, enum worker_kind kind, const struct reason *why)
{
    int64_t now_ns = clock_now_ns();

    gpu->workers[kind] = NULL;
    FOR_EACH_SOURCE_OF(source, kind) {
        bool affected = gpu->monitor.lanes[source].phase != LANE_CLOSED;
        monitor_lose_worker(&gpu->monitor, source, affected ? why : NULL, now_ns);
    }
    gpu_touch(gpu);
}

static void detach_lanes(struct gpu *gpu, enum worker_kind kind)
{
    if (gpu->workers[kind] == NULL)
        return;
    FOR_EACH_SOURCE_OF(source, kind) {
        struct request request = {.kind = REQUEST_CLOSE, .lane = lane_number(gpu->slot, source)};
        if (gpu->monitor.lanes[source].phase != LANE_CLOSED)
            worker_send(gpu->workers[kind], &request);
    }
    placement_release(gpu, kind, NULL);
}

void placement_detach(struct gpu *gpu, enum worker_kind kind)
{
    FOR_EACH_PART(part, gpu)
        detach_lanes(part, kind);
}

void placement_isolate(struct gpu *gpu, enum worker_kind kind)
{
    size_t isolated = 0;
    bool has_company = false;

    FOR_EACH_GPU(other, gpu->engine) {
        isolated += other->isolated[kind];
        has_company |= other != gpu && other->workers[kind] == gpu->workers[kind];
    }
    if (has_company && (kind != WORKER_PM || isolated < gpu->engine->supervisor.spare_pm_workers))
        gpu->isolated[kind] = true;
}

static bool serves_others_well(const struct gpu *gpu, enum source source)
{
    enum worker_kind kind = worker_kind_of(source);

    FOR_EACH_GPU(other, gpu->engine) {
        if (other != gpu && other->workers[kind] == gpu->workers[kind] &&
            other->monitor.lanes[source].failure == NULL)
            return true;
    }
    return false;
}

void placement_renew(struct gpu *gpu, enum source source)
{
    enum worker_kind kind = worker_kind_of(source);
    struct worker *worker = gpu->workers[kind];
    const struct reason *why = gpu->monitor.lanes[source].failure;

    if (worker == NULL)
        return;
    gpu = gpu_physical(gpu);
    if ((why == NULL || why->status != STATUS_NO_DRIVER) && serves_others_well(gpu, source))
        placement_isolate(gpu, kind);
    if (worker->owner == SHARED && gpu->isolated[kind])
        placement_detach(gpu, kind);
    else
        supervisor_retire(gpu->engine, worker, NULL);
}

static struct worker *place(struct gpu *gpu, enum worker_kind kind)
{
    if (gpu->isolated[kind])
        return supervisor_add(gpu->engine, kind, (int)gpu->id);

    /* CUDA's list of GPUs is fixed when a process starts. */
    struct worker *shared = supervisor_shared(gpu->engine, kind);
    if (kind == WORKER_PM && shared->state != WORKER_WAITING && !shared->visible[gpu->id])
        supervisor_retire(gpu->engine, shared, NULL);
    return supervisor_shared(gpu->engine, kind);
}

void placement_send(struct gpu *gpu, enum source source, const struct request *request)
{
    enum worker_kind kind = worker_kind_of(source);
    struct gpu *physical = gpu_physical(gpu);

    if (physical->workers[kind] == NULL)
        physical->workers[kind] = place(physical, kind);
    gpu->workers[kind] = physical->workers[kind];
    worker_send(gpu->workers[kind], request);
}
