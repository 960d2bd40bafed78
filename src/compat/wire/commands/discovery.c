/* Which GPUs and parts of GPUs there are. */
#include "compat/wire/handlers.h"

#include "compat/wire/groups.h"
#include "compat/wire/injection.h"
#include "compat/wire/live.h"

#include <string.h>

/* An empty list would say that the node has no GPU, which only a driver that works can tell. */
static int check_driver(const struct wire_call *call, const entity_refs *gpus)
{
    const struct driver_state *driver = engine_driver(call->engine);

    return gpus->count > 0 || driver->why == NULL || driver->lists_none ? DCGM_ST_OK
                                                                        : DCGM_ST_NVML_NOT_LOADED;
}

static uint32_t copy_ids(const entity_refs *entities, uint32_t *ids, size_t capacity)
{
    uint32_t count = 0;

    memset(ids, 0, capacity * sizeof(*ids));
    for (; count < entities->count && count < capacity; count++)
        ids[count] = entities->items[count].id;
    return count;
}

int wire_handle_devices(struct wire_call *call)
{
    struct wire_devices *devices = call->body;
    entity_refs gpus = {0};

    wire_list_kind(call, ENTITY_GPU, &gpus);
    devices->count = (int32_t)copy_ids(&gpus, devices->ids, ARRAY_LEN(devices->ids));
    return check_driver(call, &gpus);
}

int wire_handle_gpu_status(struct wire_call *call)
{
    struct wire_gpu_status *asked = call->body;
    const struct gpu *gpu = engine_gpu(call->engine, asked->gpu);
    const struct reason *why = gpu != NULL ? monitor_obstacle(&gpu->monitor, SOURCE_NVML) : NULL;

    if (wire_is_fake(call->client, (struct entity_ref){ENTITY_GPU, asked->gpu}))
        asked->status = DcgmEntityStatusFake;
    else if (gpu == NULL)
        asked->status = DcgmEntityStatusUnknown;
    else if (why == NULL || why->status == STATUS_PENDING)
        asked->status = DcgmEntityStatusOk;
    else if (why->status == STATUS_RELEASED)
        asked->status = DcgmEntityStatusDetached;
    else if (why->status == STATUS_GPU_LOST)
        asked->status = DcgmEntityStatusLost;
    else
        asked->status = DcgmEntityStatusInaccessible;
    return DCGM_ST_OK;
}

/* NVML and DCGM number the architectures alike. */
int wire_handle_architecture(struct wire_call *call)
{
    struct wire_architecture *asked = call->body;
    const struct gpu *gpu = engine_gpu(call->engine, asked->gpu);
    bool is_fake = wire_is_fake(call->client, (struct entity_ref){ENTITY_GPU, asked->gpu});
    unsigned known = gpu != NULL && !is_fake ? gpu->monitor.identity.architecture : 0;

    asked->architecture = known >= DCGM_CHIP_ARCH_KEPLER && known <= DCGM_CHIP_ARCH_BLACKWELL
                              ? known
                              : DCGM_CHIP_ARCH_UNKNOWN;
    return gpu != NULL || is_fake ? DCGM_ST_OK : DCGM_ST_BADPARAM;
}

/* The engine learns of instances and links with these fields, which nobody may be watching. */
static int await_parts(struct wire_call *call, int (*resume)(struct wire_call *call, bool late))
{
    struct entity_ref every[] = {{ENTITY_GPU, ENTITY_EVERY}, {ENTITY_GPU_INSTANCE, ENTITY_EVERY}};
    const struct field **fields = arena_alloc(&call->arena, 2, sizeof(const struct field *));

    fields[0] = field_by_id(FIELD_MIG_MODE);
    fields[1] = field_by_id(FIELD_LINKS_UP);
    wire_live_start(call, &(entity_refs){every, .count = ARRAY_LEN(every)}, fields, 2);
    return wire_wait(call, resume, WIRE_READ_PATIENCE_NS);
}

static int list_entities(struct wire_call *call, bool late)
{
    struct wire_entities *asked = call->body;
    entity_refs entities = {0};
    enum entity_kind kind = ENTITY_KIND_COUNT;

    if (!late && !wire_live_is_ready(call))
        return DCGM_ST_PENDING;
    if (entity_kind_by_dcgm_group(asked->entity_group, &kind))
        wire_list_kind(call, kind, &entities);
    asked->count = copy_ids(&entities, asked->ids, ARRAY_LEN(asked->ids));
    return kind == ENTITY_GPU ? check_driver(call, &entities) : DCGM_ST_OK;
}

int wire_handle_entities(struct wire_call *call)
{
    struct wire_entities *asked = call->body;

    asked->count = 0;
    switch (asked->entity_group) {
    case DCGM_FE_GPU:
    case DCGM_FE_SWITCH:
    case DCGM_FE_VGPU:
    case DCGM_FE_CONNECTX:
        return list_entities(call, true);
    case DCGM_FE_GPU_I:
    case DCGM_FE_GPU_CI:
    case DCGM_FE_LINK:
        return await_parts(call, list_entities);
    case DCGM_FE_CPU:
    case DCGM_FE_CPU_CORE:
        return DCGM_ST_MODULE_NOT_LOADED;
    default:
        return DCGM_ST_BADPARAM;
    }
}

static dcgmGroupEntityPair_t pair_of(struct entity_ref ref)
{
    return (dcgmGroupEntityPair_t){entity_kind_row(ref.kind)->dcgm_group, ref.id};
}

static dcgmMigHierarchyInfo_v2 describe_instance(const struct entity *entity)
{
    const struct gpu *gpu = gpu_physical(entity->gpu);
    bool is_compute = entity->ref.kind == ENTITY_COMPUTE_INSTANCE;
    dcgmMigHierarchyInfo_v2 item = {
        pair_of(entity->ref),
        pair_of(entity->parent->ref),
        {.nvmlGpuIndex = gpu->monitor.identity.index,
         .nvmlInstanceId = entity->gpu->entity.number,
         .nvmlComputeInstanceId = is_compute ? entity->number : UINT32_MAX,
         .nvmlMigProfileId = DCGM_INT32_BLANK,
         .nvmlProfileSlices = (unsigned)strtoul(entity_profile(entity), NULL, 10)}};

    TEXT_COPY(item.info.gpuUuid, gpu->monitor.identity.uuid);
    return item;
}

/* A fake instance is one slice of a GPU with no UUID, and its ids serve as NVML's. */
static dcgmMigHierarchyInfo_v2 describe_fake(const struct wire_fake *fake,
                                             const dcgmMigHierarchy_v2 *earlier)
{
    dcgmMigHierarchyInfo_v2 item = {pair_of(fake->ref),
                                    pair_of(fake->parent),
                                    {.nvmlGpuIndex = fake->parent.id,
                                     .nvmlInstanceId = fake->ref.id,
                                     .nvmlComputeInstanceId = UINT32_MAX,
                                     .nvmlMigProfileId = DCGM_INT32_BLANK,
                                     .nvmlProfileSlices = 1}};

    for (unsigned i = 0; i < earlier->count; i++) {
        if (memcmp(&earlier->entityList[i].entity, &item.parent, sizeof(item.parent)) == 0) {
            item.info = earlier->entityList[i].info;
            item.info.nvmlComputeInstanceId = fake->ref.id;
        }
    }
    return item;
}

static int list_hierarchy(struct wire_call *call, bool late)
{
    dcgmMigHierarchy_v2 *out = &((struct wire_hierarchy *)call->body)->hierarchy;
    const struct wire_fake *fakes;
    size_t fake_count = wire_fakes(call->client, &fakes);

    if (!late && !wire_live_is_ready(call))
        return DCGM_ST_PENDING;
    memset(out, 0, sizeof(*out)); /* the version word too, as in DCGM */
    FOR_EACH_ENTITY_OF(entity, call->engine) {
        if (entity_kind_is_within(entity->ref.kind, ENTITY_GPU_INSTANCE) &&
            out->count < ARRAY_LEN(out->entityList))
            out->entityList[out->count++] = describe_instance(entity);
    }
    for (size_t i = 0; i < fake_count && out->count < ARRAY_LEN(out->entityList); i++) {
        dcgmMigHierarchyInfo_v2 item = describe_fake(&fakes[i], out);
        if (fakes[i].ref.kind != ENTITY_GPU)
            out->entityList[out->count++] = item;
    }
    return DCGM_ST_OK;
}

int wire_handle_hierarchy(struct wire_call *call)
{
    return await_parts(call, list_hierarchy);
}
