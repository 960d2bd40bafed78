/* Modules and their kernels. A kernel is known by its name alone: no PTX is run. */
#include "base/clock.h"
#include "base/text_map.h"
#include "cuda/described.h"
#include "cuda/kernels.h"
#include "cuda/memory.h"
#include "inject/fault.h"
#include "inject/fault_table.h"
#include "sources/nvidia/loads/problem.h"

#include <stdio.h>
#include <string.h>

#define TARGET_DIRECTIVE ".target sm_"

struct cuda_module {
    char *text;
};

/* If it is none of these, it is the sweep. */
struct cuda_kernel {
    const struct plain_kernel *plain; /* or NULL */
    enum pipe pipe;                   /* or PIPE_COUNT */
    bool is_described;
    struct task task; /* its name; and for a described one, its work */
};

int cuModuleLoadData(struct cuda_module **module, const void *image)
{
    int result = check_context(module != NULL && image != NULL);

    if (result != CUDA_OK)
        return result;
    const char *target = strstr(image, TARGET_DIRECTIVE);
    if (target == NULL || strtol(target + strlen(TARGET_DIRECTIVE), NULL, 10) >
                              chip_facts(current_context->gpu)->capability)
        return CUDA_INVALID_PTX;
    size_t size = strlen(image) + 1;
    *module = context_own(sizeof(**module));
    (*module)->text = memcpy(context_own(size), image, size);
    return CUDA_OK;
}

static const char *lasting_name(const char *name)
{
    static struct text_map names;

    text_map_add(&names, name);
    return text_map_find(&names, name)->key;
}

int cuModuleGetFunction(struct cuda_kernel **kernel, struct cuda_module *module, const char *name)
{
    int result = check_context(kernel != NULL && module != NULL && name != NULL);
    struct buffer entry = {0};

    if (result != CUDA_OK)
        return result;
    struct cuda_kernel found = {.plain = work_find_kernel(name)};
    while (found.pipe < PIPE_COUNT && strcmp(problem_kernel(found.pipe), name) != 0)
        found.pipe++;
    buffer_printf(&entry, ".entry %s(", name);
    const char *place = strstr(module->text, entry.data);
    found.is_described = place != NULL && described_kernel(place + entry.length, &found.task);
    buffer_free(&entry);
    if (place == NULL || (found.plain == NULL && found.pipe == PIPE_COUNT && !found.is_described &&
                          strcmp(name, "sweep") != 0))
        return CUDA_NOT_FOUND;
    found.task.name = lasting_name(name);
    *kernel = memcpy(context_own(sizeof(found)), &found, sizeof(found));
    return CUDA_OK;
}

static void inject(const char *json)
{
    struct fault fault;
    struct buffer error = {0};
    struct fault_table *table = fault_table_map(world_current_fd(), &error);

    if (table != NULL && fault_parse(json, clock_now_ns(), &fault, &error))
        fault_table_add(table, &fault, current_context->gpu->uuid, &error);
    fault_table_unmap(table);
    buffer_free(&error);
}

static void raise_xid(unsigned code)
{
    char json[64];

    snprintf(json, sizeof(json), "{\"kind\": \"xid\", \"code\": %u}", code);
    inject(json);
}

static bool run_plain_kernel(const struct plain_kernel *kernel, struct launch *launch,
                             void *const *parameters, struct phase *work)
{
    launch->rounds = parameter_32(parameters, 1);
    *work = work_of_kernel(current_context->gpu, kernel, launch);
    return find_allocation(current_context, parameter_64(parameters, 0),
                           kernel->bytes_per_thread * launch->blocks * launch->threads_per_block) !=
           NULL;
}

static bool run_kernel(const struct cuda_kernel *kernel, struct launch *launch,
                       void *const *parameters, struct phase *work)
{
    if (kernel->plain != NULL)
        return run_plain_kernel(kernel->plain, launch, parameters, work);
    if (kernel->pipe == PIPE_COUNT)
        return run_sweep_kernel(launch, parameters, work);
    if (!run_pipe_kernel(kernel->pipe, launch, parameters, work))
        return false;
    unsigned xid = current_context->gpu->defects.xid_under_load;
    int64_t before_ns = current_context->last_kernel_ns;
    current_context->last_kernel_ns += work->duration_ns;
    if (xid != 0 && before_ns < SUSTAINED_NS && current_context->last_kernel_ns >= SUSTAINED_NS)
        raise_xid(xid);
    return true;
}

int cuLaunchKernel(struct cuda_kernel *kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   struct cuda_stream *stream, void **parameters, void **extra)
{
    struct launch launch = {grid_x * grid_y * grid_z, block_x * block_y * block_z, 0};
    struct cuda_context *context = current_context;
    int result =
        check_context(kernel != NULL && launch.blocks > 0 && launch.threads_per_block > 0 &&
                      launch.threads_per_block <= 1024 && shared_bytes == 0 && stream == NULL &&
                      parameters != NULL && extra == NULL);

    if (result != CUDA_OK)
        return result;
    if (kernel != context->last_kernel)
        context->last_kernel_ns = 0;
    context->last_kernel = kernel;
    context->hung = context->gpu->defects.hangs;
    struct task task = kernel->task;
    task.amount = launch.blocks;
    if (kernel->is_described || run_kernel(kernel, &launch, parameters, &task.work)) {
        queue_add(context, &task);
        return CUDA_OK;
    }
    /* As on a GPU, the launch succeeds and the calls after it fail. */
    context->faulted = true;
    /* The worst that users report: an Xid, after which the open sampling sessions count nothing. */
    raise_xid(31);
    inject("{\"kind\": \"frozen\"}");
    return CUDA_OK;
}
