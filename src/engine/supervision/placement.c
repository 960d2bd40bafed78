/* Which worker serves which GPU. */
#include "engine/supervision/internal.h"

void placement_release(struct supervised *entity, enum worker_kind kind, const struct reason *why,
                       int64_t now_ns)
{
    entity->workers[kind] = NULL;
    FOR_EACH_SOURCE_OF(source, kind) {
        bool affected = entity->monitor->lanes[source].phase != LANE_CLOSED;
        monitor_lose_worker(entity->monitor, source, affected ? why : NULL, now_ns);
    }
    entity->supervisor->host->on_lane_change(entity);
}

static void detach_lanes(struct supervised *entity, enum worker_kind kind, int64_t now_ns)
{
    if (entity->workers[kind] == NULL)
        return;
    FOR_EACH_SOURCE_OF(source, kind) {
        struct request request = {.kind = REQUEST_CLOSE, .lane = lane_number(entity->slot, source)};
        if (entity->monitor->lanes[source].phase != LANE_CLOSED)
            worker_send(entity->workers[kind], &request);
    }
    placement_release(entity, kind, NULL, now_ns);
}

void placement_detach(struct supervised *entity, enum worker_kind kind, int64_t now_ns)
{
    FOR_EACH_MEMBER(part, entity)
        detach_lanes(part, kind, now_ns);
}

void placement_isolate(struct supervised *gpu, enum worker_kind kind)
{
    size_t isolated = 0;
    bool has_company = false;

    FOR_EACH_WHOLE(other, gpu->supervisor) {
        isolated += other->isolated[kind];
        has_company |= other != gpu && other->workers[kind] == gpu->workers[kind];
    }
    if (has_company && (kind != WORKER_PM || isolated < gpu->supervisor->spare_pm_workers))
        gpu->isolated[kind] = true;
}

/*
 * A lost GPU fails at once in each new worker, before any other can show that it is well again. So
 * beside a loss, only another loss counts.
 */
static bool fails_too(const struct lane *lane, const struct reason *why)
{
    if (lane->failure == NULL || why == NULL || why->status != STATUS_GPU_LOST)
        return lane->failure != NULL;
    return lane->failure->status == STATUS_GPU_LOST && lane->phase != LANE_READY &&
           lane->phase != LANE_COLLECTING;
}

static bool serves_others_well(const struct supervised *gpu, enum source source,
                               const struct reason *why)
{
    enum worker_kind kind = worker_kind_of(source);

    FOR_EACH_WHOLE(other, gpu->supervisor) {
        if (other != gpu && other->workers[kind] == gpu->workers[kind] &&
            !fails_too(&other->monitor->lanes[source], why))
            return true;
    }
    return false;
}

void placement_renew(struct supervised *entity, enum source source, int64_t now_ns)
{
    enum worker_kind kind = worker_kind_of(source);
    struct worker *worker = entity->workers[kind];
    const struct reason *why = entity->monitor->lanes[source].failure;

    if (worker == NULL)
        return;
    struct supervised *gpu = entity->whole;
    if ((why == NULL || why->status != STATUS_NO_DRIVER) && serves_others_well(gpu, source, why))
        placement_isolate(gpu, kind);
    if (worker->owner == SHARED && gpu->isolated[kind])
        placement_detach(gpu, kind, now_ns);
    else
        supervisor_retire(worker, NULL, now_ns);
}

static struct worker *place(struct supervised *gpu, enum worker_kind kind, int64_t now_ns)
{
    if (gpu->isolated[kind])
        return worker_new(gpu->supervisor, kind, (int)gpu->gpu_id, now_ns);

    /* CUDA's list of GPUs is fixed when a process starts. */
    struct worker *shared = supervisor_shared(gpu->supervisor, kind, now_ns);
    if (kind == WORKER_PM && shared->state != WORKER_WAITING && !shared->visible[gpu->gpu_id])
        supervisor_retire(shared, NULL, now_ns);
    return supervisor_shared(gpu->supervisor, kind, now_ns);
}

void placement_send(struct supervised *entity, enum source source, const struct request *request,
                    int64_t now_ns)
{
    enum worker_kind kind = worker_kind_of(source);
    struct supervised *gpu = entity->whole;

    if (gpu->workers[kind] == NULL)
        gpu->workers[kind] = place(gpu, kind, now_ns);
    entity->workers[kind] = gpu->workers[kind];
    worker_send(entity->workers[kind], request);
}
