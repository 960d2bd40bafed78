#include "cuda/context.h"

#include "base/clock.h"
#include "cuda/memory.h"
#include "world/cuda_order.h"

struct cuda_event {
    int64_t worked_ns;
};

struct owned_block {
    struct owned_block *next;
    max_align_t bytes[];
};

static struct cuda_context *primaries[MAX_GPUS];
struct cuda_context *current_context;

void *context_own(size_t bytes)
{
    struct owned_block *block = xcalloc(1, sizeof(*block) + bytes);

    block->next = current_context->owned;
    current_context->owned = block;
    return block->bytes;
}

int cuDevicePrimaryCtxRetain(struct cuda_context **context, int device)
{
    int result = check_device(context, device);

    if (result != CUDA_OK)
        return result;
    struct gpu *gpu = cuda_order()->gpus[device];
    if (gpu->compute_mode == CUDA_COMPUTE_PROHIBITED)
        return CUDA_UNKNOWN;
    if (primaries[device] == NULL)
        primaries[device] = xcalloc(1, sizeof(**context));
    *context = primaries[device];
    if ((*context)->retained++ == 0) {
        (*context)->gpu = gpu;
        cells_init(&(*context)->cells, &gpu->defects, (uint64_t)chip_facts(gpu)->l2_kib * 1024);
        (*context)->device = (uint32_t)device;
        if (observer != NULL)
            observer->context_created(*context);
    }
    return CUDA_OK;
}

int cuDevicePrimaryCtxRelease_v2(int device)
{
    int result = check_device(primaries, device);
    struct cuda_context *context = result == CUDA_OK ? primaries[device] : NULL;

    if (context == NULL || context->retained == 0)
        return result != CUDA_OK ? result : CUDA_INVALID_CONTEXT;
    if (--context->retained > 0)
        return CUDA_OK;
    free_allocations(context);
    buffer_free(&context->queue.tasks);
    while (context->owned != NULL) {
        struct owned_block *next = context->owned->next;
        free(context->owned);
        context->owned = next;
    }
    for (size_t i = 0; i < MAX_GPUS; i++) {
        if (primaries[i] != NULL)
            primaries[i]->reaches[context->gpu->index] = false;
    }
    *context = (struct cuda_context){0};
    return CUDA_OK;
}

int cuCtxGetCurrent(struct cuda_context **context)
{
    int result = check_device(context, 0);

    if (result == CUDA_OK)
        *context = current_context;
    return result;
}

int cuCtxSetCurrent(struct cuda_context *context)
{
    current_context = context;
    return CUDA_OK;
}

int cuCtxEnablePeerAccess(struct cuda_context *peer, unsigned flags)
{
    int result = check_context(peer != NULL && peer->gpu != NULL && flags == 0);

    if (result != CUDA_OK)
        return result;
    if (shared_nvlinks(current_context->gpu, peer->gpu) == 0)
        return CUDA_INVALID_DEVICE;
    bool was_enabled = current_context->reaches[peer->gpu->index];
    current_context->reaches[peer->gpu->index] = true;
    return was_enabled ? CUDA_PEER_ACCESS_ALREADY_ENABLED : CUDA_OK;
}

int cuEventCreate(struct cuda_event **event, unsigned flags)
{
    int result = check_context(event != NULL && flags == 0);

    if (result == CUDA_OK)
        *event = context_own(sizeof(**event));
    return result;
}

int cuEventRecord(struct cuda_event *event, struct cuda_stream *stream)
{
    int result = check_context(event != NULL && stream == NULL);

    if (result == CUDA_OK)
        event->worked_ns = current_context->queue.worked_ns;
    return result;
}

int cuEventSynchronize(struct cuda_event *event)
{
    int result = check_context(event != NULL);

    if (result != CUDA_OK)
        return result;
    queue_run(&current_context->queue, current_context->gpu);
    while (current_context->hung)
        clock_sleep_ns(SECOND);
    current_context->waits++;
    return CUDA_OK;
}

int cuEventElapsedTime(float *milliseconds, struct cuda_event *start, struct cuda_event *end)
{
    int result = check_context(milliseconds != NULL && start != NULL && end != NULL);

    if (result == CUDA_OK)
        *milliseconds = (float)(end->worked_ns - start->worked_ns) / 1e6F;
    return result;
}
