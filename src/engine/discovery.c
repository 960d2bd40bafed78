/* Finding GPUs, and keeping each one's number when NVML's list changes under us. */
#include "base/clock.h"
#include "base/log.h"
#include "engine/internal.h"
#include "sources/nvidia/abi/nvml_abi.h"

#include <string.h>

void discovery_take_failure(struct engine *engine, const struct reason *why)
{
    struct discovery *discovery = &engine->discovery;

    discovery->retry_ns = clock_now_ns() + backoff_ns(++discovery->failures, 250 * MS, 4 * SECOND);
    if (engine->driver.why != why) {
        const struct log_pair pairs[] = {{"reason", status_name(why->status)},
                                         {"layer", layer_name(why->layer)},
                                         {"detail", why->text}};
        log_pairs(LEVEL_WARN, "NVML is not available, and will be tried again", pairs,
                  ARRAY_LEN(pairs));
    }
    engine->driver.why = why;
    engine->driver.lists_none = false;
    engine->generation++;
}

void discovery_take_slow_start(struct engine *engine, const char *call)
{
    struct reason why;

    /* What an earlier start has found out says more. */
    if (engine->driver.why == NULL || engine->driver.why->status != STATUS_PENDING)
        return;
    reason_set_cause(&why, CAUSE_DRIVER_STARTING,
                     "the driver is slow to start: %s has not returned yet", call);
    engine->driver.why = reason_intern(&why);
    engine->generation++;
}

/* An index holds only in the list that it came from, and a process keeps its list for good. */
static void drop_old_lists(struct engine *engine, const struct worker *newest)
{
    struct worker *worker;

    LIST_FOREACH(worker, &engine->supervisor.workers, siblings) {
        if (worker != newest && worker->kind == WORKER_NVML && worker->state == WORKER_RUNNING)
            supervisor_retire(worker, NULL, clock_now_ns());
    }
    for (unsigned id = 0; id < MAX_GPUS; id++) {
        if (engine->gpus[id] == NULL || monitor_is_identified(&engine->gpus[id]->monitor))
            continue;
        engine_remove_gpu(engine->gpus[id]);
        engine->driver.has_mislaid_gpu = true;
    }
}

void discovery_take_start(struct engine *engine, const struct worker *worker,
                          const struct reply *reply)
{
    struct driver_state *driver = &engine->driver;

    if (reply->gpu_count == 0) {
        discovery_take_failure(engine, reason_of(STATUS_NO_DRIVER, "the driver lists no GPU"));
        driver->lists_none = true;
        driver->listed = 0;
        if (engine->supervisor.shared[WORKER_NVML] != NULL && engine_next_gpu(engine, NULL) == NULL)
            supervisor_retire(engine->supervisor.shared[WORKER_NVML], NULL, clock_now_ns());
        return;
    }
    if (driver->why != NULL || driver->listed != reply->gpu_count ||
        strcmp(driver->version, reply->library) != 0)
        log_info("driver %s lists %u GPU%s", reply->library, reply->gpu_count,
                 reply->gpu_count == 1 ? "" : "s");
    if (driver->listed != reply->gpu_count)
        drop_old_lists(engine, worker);
    driver->why = NULL;
    driver->lists_none = false;
    driver->listed = reply->gpu_count;
    TEXT_COPY(driver->version, reply->library);
    engine->discovery = (struct discovery){.scanning = true};
    engine->generation++;
}

static void share_buffers(struct engine *engine)
{
    size_t count = 0;

    FOR_EACH_GPU(gpu, engine)
        count++;
    FOR_EACH_GPU(gpu, engine) {
        size_t share_mib = engine->settings.monitor.buffer_cap_bytes / MIB / (count ? count : 1);
        gpu->monitor.settings.buffer_cap_bytes = (share_mib ? share_mib : 1) * MIB;
        monitor_refresh(&gpu->monitor);
        gpu_touch(gpu);
    }
}

static void add_gpu(struct engine *engine, unsigned nvml_index)
{
    for (unsigned id = 0; id < MAX_GPUS; id++) {
        if (engine->gpus[id] == NULL) {
            engine->gpus[id] = gpu_new(engine, id, nvml_index);
            return;
        }
    }
}

void engine_remove_gpu(struct gpu *gpu)
{
    instances_take_layout(gpu, &(struct layout){.known = true});
    placement_detach(&gpu->supervised, WORKER_NVML, clock_now_ns());
    placement_detach(&gpu->supervised, WORKER_PM, clock_now_ns());
    gpu->engine->gpus[gpu->id] = NULL;
    gpu->engine->generation++;
    gpu_free(gpu);
}

static struct gpu *find_by_uuid(const struct engine *engine, const char *uuid)
{
    FOR_EACH_GPU(gpu, engine) {
        if (strcmp(gpu->monitor.identity.uuid, uuid) == 0)
            return gpu;
    }
    return NULL;
}

/* A GPU that was at the address, and has not been found since. */
static struct gpu *find_vacated(const struct engine *engine, const char *bus_id)
{
    FOR_EACH_GPU(gpu, engine) {
        enum lane_phase phase = gpu->monitor.lanes[SOURCE_NVML].phase;
        if (bus_id[0] != '\0' && strcmp(gpu->monitor.identity.bus_id, bus_id) == 0 &&
            phase != LANE_READY && phase != LANE_COLLECTING)
            return gpu;
    }
    return NULL;
}

/* A newcomer is a known GPU at a new index, or may be a new card in a known GPU's slot. */
static bool accept_newcomer(struct gpu *gpu, const struct identity *identity)
{
    struct gpu *known = find_by_uuid(gpu->engine, identity->uuid);

    if (known != NULL)
        TEXT_COPY(known->monitor.identity.bus_id, identity->bus_id);
    else if ((known = find_vacated(gpu->engine, identity->bus_id)) == NULL)
        return true;
    known->monitor.identity.index = identity->index;
    known->engine->discovery.scanning = true;
    engine_remove_gpu(gpu);
    return false;
}

bool discovery_accept(struct gpu *gpu, const struct identity *identity)
{
    struct identity *own = &gpu->monitor.identity;

    if (!monitor_is_identified(&gpu->monitor))
        return accept_newcomer(gpu, identity);

    struct gpu *known = find_by_uuid(gpu->engine, identity->uuid);
    /* Another has moved to its address, so from now on only its UUID can find it. */
    if (known != NULL && known != gpu) {
        own->bus_id[0] = '\0';
        monitor_lose_worker(&gpu->monitor, SOURCE_NVML, NULL, clock_now_ns());
        gpu_touch(gpu);
        return false;
    }
    /* The index that it leaves may be a new GPU's. */
    gpu->engine->discovery.scanning |= own->index != identity->index;
    return true;
}

bool gpu_has_left_list(const struct gpu *gpu)
{
    const struct reason *failure = gpu->monitor.lanes[SOURCE_NVML].failure;

    return failure != NULL && failure->code == NVML_NOT_FOUND &&
           monitor_is_identified(&gpu->monitor);
}

bool engine_is_discovering(const struct engine *engine)
{
    return engine->discovery.scanning;
}

static void scan(struct engine *engine)
{
    bool held[MAX_GPUS] = {0};
    unsigned count = 0;

    FOR_EACH_GPU(gpu, engine) {
        if (gpu->monitor.lanes[SOURCE_NVML].phase == LANE_OPENING)
            return; /* its index may be about to change */
    }
    for (unsigned id = 0; id < MAX_GPUS; id++) {
        struct gpu *gpu = engine->gpus[id];
        if (gpu == NULL || gpu_has_left_list(gpu))
            continue;
        count++;
        if (gpu->monitor.identity.index < MAX_GPUS)
            held[gpu->monitor.identity.index] = true;
    }
    /* A GPU that does not answer cannot say that its index has changed, so the count decides. */
    for (unsigned index = 0; index < engine->driver.listed && index < MAX_GPUS; index++) {
        if (!held[index] && count++ < engine->driver.listed)
            add_gpu(engine, index);
    }
    share_buffers(engine);
    engine->discovery.scanning = engine->driver.has_mislaid_gpu = false;
}

int64_t discovery_advance(struct engine *engine, int64_t now_ns)
{
    struct discovery *discovery = &engine->discovery;

    if ((!discovery->scanning && !discovery->wanted) || engine_has_released_gpu(engine))
        return NEVER;
    if (discovery->scanning)
        scan(engine);
    if (!discovery->wanted || engine->supervisor.shared[WORKER_NVML] != NULL)
        return NEVER;
    if (now_ns < discovery->retry_ns)
        return discovery->retry_ns;
    supervisor_shared(&engine->supervisor, WORKER_NVML, now_ns);
    return NEVER;
}

void engine_rediscover(struct engine *engine)
{
    FOR_EACH_MONITORED(gpu, engine) {
        for (enum worker_kind kind = 0; kind < WORKER_KINDS; kind++) {
            if (gpu->supervised.workers[kind] != NULL &&
                (kind == WORKER_NVML || gpu->supervised.isolated[kind]))
                supervisor_retire(gpu->supervised.workers[kind], NULL, clock_now_ns());
            gpu->supervised.isolated[kind] = false;
        }
        monitor_forgive(&gpu->monitor);
        gpu_touch(gpu);
    }
    engine->discovery = (struct discovery){
        .wanted = engine->supervisor.shared[WORKER_NVML] == NULL || engine->discovery.wanted};
    engine_wake(engine);
}
