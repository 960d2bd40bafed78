/* Which profiling fields a GPU offers, and lending its counters to another tool. */
#include "compat/wire/handlers.h"

#include "compat/wire/live.h"
#include "sources/nvidia/sampler/metric_groups.h"
#include "sources/nvidia/sampler/recipes.h"

#include <string.h>

static void fill_groups(dcgmProfGetMetricGroups_v3 *out, unsigned families, enum source source)
{
    for (unsigned major = 0; major < METRIC_GROUP_COUNT; major++) {
        dcgmProfMetricGroupInfo_v2 group = {.majorId = (uint16_t)major};
        for (size_t i = 0; i < field_count() && group.numFieldIds < ARRAY_LEN(group.fieldIds);
             i++) {
            const struct field *field = field_at(i);
            if (metric_group_offers(major, field, families, source) &&
                field->id < DCGM_FI_MAX_FIELDS)
                group.fieldIds[group.numFieldIds++] = field->id;
        }
        if (group.numFieldIds > 0)
            out->metricGroups[out->numMetricGroups++] = group;
    }
}

static int list_groups(struct wire_call *call, bool late)
{
    dcgmProfGetMetricGroups_v3 *out = &((struct wire_metric_groups *)call->body)->groups;
    const struct gpu *gpu = engine_gpu(call->engine, out->gpuId);

    if (gpu == NULL)
        return DCGM_ST_BADPARAM;
    if (!late && !wire_live_is_ready(call))
        return DCGM_ST_PENDING;

    /* A pause, or another tool's hold on the counters, does not change what the GPU offers. */
    const struct entity *measured =
        gpu->instance_count > 0 ? &gpu->instances[0]->entity : &gpu->entity;
    const struct cell *cell = store_find(measured->gpu->monitor.store, FIELD_GRAPHICS);
    enum status status = wire_live_read(call, measured, 0).status;
    if (cell == NULL || cell_source(cell) == SOURCE_COUNT || status == STATUS_UNSUPPORTED ||
        status == STATUS_NO_LIBRARY || status == STATUS_NO_PERMISSION)
        return DCGM_ST_MODULE_NOT_LOADED;
    fill_groups(out, families_of_architecture(gpu->monitor.identity.architecture),
                cell_source(cell));
    return DCGM_ST_OK;
}

/* Sources are chosen by probing, so one field is watched until its source has opened. */
int wire_handle_metric_groups(struct wire_call *call)
{
    dcgmProfGetMetricGroups_v3 *out = &((struct wire_metric_groups *)call->body)->groups;
    const struct gpu *gpu = engine_gpu(call->engine, out->gpuId);
    const struct field **field = arena_alloc(&call->arena, 1, sizeof(const struct field *));
    entity_refs probed = {0};

    if (out->version != dcgmProfGetMetricGroups_version3)
        return DCGM_ST_VER_MISMATCH;
    out->numMetricGroups = 0;
    if (gpu == NULL)
        return DCGM_ST_BADPARAM;
    *field = field_by_id(FIELD_GRAPHICS);
    *ARRAY_ADD(&call->arena, &probed) =
        gpu->instance_count > 0 ? gpu->instances[0]->entity.ref : gpu->entity.ref;
    wire_live_start(call, &probed, field, 1);
    return wire_wait(call, list_groups, WIRE_READ_PATIENCE_NS);
}

int wire_await_holds(struct wire_call *call, bool late)
{
    FOR_EACH_GPU(gpu, call->engine) {
        if (!engine_is_settled(gpu))
            return late ? DCGM_ST_TIMEOUT : DCGM_ST_PENDING;
    }
    return DCGM_ST_OK;
}

/* A client that dies while paused must not leave the node's exporter without profiling fields. */
int wire_handle_pause(struct wire_call *call)
{
    const struct wire_client *client = call->client;
    struct holds *holds = client->control->holds;
    struct gpu_set every = {.all = true};

    memset(every.has, true, sizeof(every.has));
    if (((struct wire_pause *)call->body)->pauses) {
        holds_add(holds, client->persists ? NULL : client, &every, HOLD_PAUSED, NEVER,
                  client->name);
        return wire_wait(call, wire_await_holds, WIRE_READ_PATIENCE_NS);
    }
    holds_end_lease(holds, client);
    if (client->persists)
        holds_end_bare(holds, &every, client->name);
    return DCGM_ST_OK;
}
