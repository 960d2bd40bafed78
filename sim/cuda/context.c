/* One context for one thread, with its memory, modules and events. Handles last until exit. */
#include "base/clock.h"
#include "cuda/devices.h"
#include "cuda/queue.h"
#include "cuda/work.h"
#include "inject/fault.h"
#include "inject/fault_table.h"
#include "world/cuda_order.h"

#include <stdlib.h>
#include <string.h>

#define FIRST_ADDRESS (UINT64_C(1) << 40)
#define TARGET_DIRECTIVE ".target sm_"

struct cuda_context {
    struct gpu *gpu;
    struct queue queue;
    uint64_t allocated_bytes;
    bool faulted;
};

struct cuda_module {
    char *text;
};

struct cuda_event {
    int64_t worked_ns;
};

static struct cuda_context primary;
static struct cuda_context *current;

static int check_context(bool arguments_are_valid)
{
    if (current == NULL)
        return CUDA_INVALID_CONTEXT;
    if (current->faulted)
        return CUDA_ILLEGAL_ADDRESS;
    return arguments_are_valid ? CUDA_OK : CUDA_INVALID_VALUE;
}

static bool is_allocated(uint64_t address, uint64_t bytes)
{
    return current != NULL && address >= FIRST_ADDRESS &&
           address + bytes <= FIRST_ADDRESS + current->allocated_bytes;
}

int cuDevicePrimaryCtxRetain(struct cuda_context **context, int device)
{
    int result = check_device(context, device);

    if (result == CUDA_OK) {
        primary.gpu = cuda_order()->gpus[device];
        *context = &primary;
    }
    return result;
}

int cuCtxSetCurrent(struct cuda_context *context)
{
    current = context;
    return CUDA_OK;
}

int cuModuleLoadData(struct cuda_module **module, const void *image)
{
    int result = check_context(module != NULL && image != NULL);

    if (result != CUDA_OK)
        return result;
    const char *target = strstr(image, TARGET_DIRECTIVE);
    if (target == NULL ||
        strtol(target + strlen(TARGET_DIRECTIVE), NULL, 10) > chip_facts(current->gpu)->capability)
        return CUDA_INVALID_PTX;
    *module = xcalloc(1, sizeof(**module));
    (*module)->text = xstrdup(image);
    return CUDA_OK;
}

int cuModuleGetFunction(struct cuda_kernel **kernel, struct cuda_module *module, const char *name)
{
    int result = check_context(kernel != NULL && module != NULL && name != NULL);
    struct buffer entry = {0};

    if (result != CUDA_OK)
        return result;
    buffer_printf(&entry, ".entry %s(", name);
    *kernel = strstr(module->text, entry.data) != NULL ? work_find_kernel(name) : NULL;
    buffer_free(&entry);
    return *kernel != NULL ? CUDA_OK : CUDA_NOT_FOUND;
}

int cuMemAlloc_v2(uint64_t *address, size_t bytes)
{
    int result = check_context(address != NULL && bytes > 0);

    if (result != CUDA_OK)
        return result;
    const struct profile *profile = gpu_profile(current->gpu);
    double used_mib = timeline_level(&current->gpu->timeline, clock_now_ns()).of[Q_MEMORY_USED_MIB];
    if ((double)(current->allocated_bytes + bytes) / MIB >
        profile->memory_mib - profile->reserved_mib - used_mib)
        return CUDA_OUT_OF_MEMORY;
    *address = FIRST_ADDRESS + current->allocated_bytes;
    current->allocated_bytes += bytes;
    return CUDA_OK;
}

int cuMemAllocHost_v2(void **memory, size_t bytes)
{
    int result = check_context(memory != NULL && bytes > 0);

    if (result == CUDA_OK)
        *memory = xcalloc(1, bytes);
    return result;
}

static int copy(enum quantity direction, const void *host, uint64_t address, size_t bytes,
                const struct cuda_stream *stream)
{
    int result = check_context(host != NULL && stream == NULL && is_allocated(address, bytes));

    if (result == CUDA_OK) {
        struct phase work = work_of_copy(current->gpu, direction, bytes);
        queue_add(&current->queue, current->gpu, &work);
    }
    return result;
}

int cuMemcpyHtoDAsync_v2(uint64_t to, const void *from, size_t bytes, struct cuda_stream *stream)
{
    return copy(Q_PCIE_RX, from, to, bytes, stream);
}

int cuMemcpyDtoHAsync_v2(void *to, uint64_t from, size_t bytes, struct cuda_stream *stream)
{
    return copy(Q_PCIE_TX, to, from, bytes, stream);
}

/* The worst that users report: an Xid, after which the open sampling sessions count nothing. */
static void cause_page_fault(const struct gpu *gpu)
{
    static const char *const faults[] = {"{\"kind\": \"xid\", \"code\": 31}",
                                         "{\"kind\": \"frozen\"}"};
    struct fault fault;
    struct buffer error = {0};
    struct fault_table *table = fault_table_map(world_current_fd(), &error);

    for (size_t i = 0; table != NULL && i < ARRAY_LEN(faults); i++) {
        if (fault_parse(faults[i], clock_now_ns(), &fault, &error))
            fault_table_add(table, &fault, gpu->uuid, &error);
    }
    fault_table_unmap(table);
    buffer_free(&error);
}

int cuLaunchKernel(struct cuda_kernel *kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   struct cuda_stream *stream, void **parameters, void **extra)
{
    struct launch launch = {grid_x * grid_y * grid_z, block_x * block_y * block_z, 0};
    int result =
        check_context(kernel != NULL && launch.blocks > 0 && launch.threads_per_block > 0 &&
                      launch.threads_per_block <= 1024 && shared_bytes == 0 && stream == NULL &&
                      parameters != NULL && extra == NULL);

    if (result != CUDA_OK)
        return result;
    uint64_t address = *(const uint64_t *)parameters[0];
    launch.rounds = *(const uint32_t *)parameters[1];
    if (is_allocated(address,
                     kernel->bytes_per_thread * launch.blocks * launch.threads_per_block)) {
        struct phase work = work_of_kernel(current->gpu, kernel, &launch);
        queue_add(&current->queue, current->gpu, &work);
    } else {
        /* As on a GPU, the launch succeeds and the calls after it fail. */
        current->faulted = true;
        cause_page_fault(current->gpu);
    }
    return CUDA_OK;
}

int cuEventCreate(struct cuda_event **event, unsigned flags)
{
    int result = check_context(event != NULL && flags == 0);

    if (result == CUDA_OK)
        *event = xcalloc(1, sizeof(**event));
    return result;
}

int cuEventRecord(struct cuda_event *event, struct cuda_stream *stream)
{
    int result = check_context(event != NULL && stream == NULL);

    if (result == CUDA_OK)
        event->worked_ns = current->queue.worked_ns;
    return result;
}

int cuEventSynchronize(struct cuda_event *event)
{
    int result = check_context(event != NULL);

    if (result == CUDA_OK)
        queue_run(&current->queue, current->gpu);
    return result;
}

int cuEventElapsedTime(float *milliseconds, struct cuda_event *start, struct cuda_event *end)
{
    int result = check_context(milliseconds != NULL && start != NULL && end != NULL);

    if (result == CUDA_OK)
        *milliseconds = (float)(end->worked_ns - start->worked_ns) / 1e6F;
    return result;
}
