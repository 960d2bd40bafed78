#include "outputs/prometheus/pod_use.h"

#include <string.h>

/* An unused GPU shows a few MiB, and the smallest CUDA context takes more than this. */
#define IDLE_MEMORY_MIB 32

static int64_t amount(const struct pod_use *use, const struct gpu_process *process)
{
    return use->memory ? process->memory_bytes : process->utilization;
}

static bool belongs(const struct gpu_process *process, const struct claim *claim)
{
    return process->pod_uid[0] != '\0' && strcmp(claim->uid, process->pod_uid) == 0;
}

static bool has_holder(const struct holders *holders, const struct gpu_process *process)
{
    for (size_t i = 0; i < holders->pods->count; i++) {
        if (belongs(process, holders->pods->items[i].claim))
            return true;
    }
    return false;
}

/*
 * A process that is no holder's could be working for any of them: an MPS server, or one whose pid
 * is from another namespace. From inside a namespace, the driver may also list none at all.
 */
static bool all_use_is_attributed(const struct pod_use *use)
{
    bool any = false;

    for (size_t i = 0; i < use->processes->count; i++) {
        const struct gpu_process *process = &use->processes->items[i];
        if (!page_has_process(use->gpu, process))
            continue;
        if (has_holder(&use->gpu->holders, process))
            any = true;
        else if (amount(use, process) != 0)
            return false;
    }
    return any;
}

bool pod_use_covers(const struct field *field)
{
    return field->id == FIELD_GPU_UTIL || field->id == FIELD_GPU_UTIL_RATIO ||
           field->id == FIELD_MEMORY_USED || field->id == FIELD_MEMORY_USED_BYTES;
}

struct pod_use pod_use_survey(const struct page_gpu *gpu, const struct field *field,
                              double device_value)
{
    const struct process_list *processes = page_processes(gpu);
    struct pod_use use = {.gpu = gpu, .field = field, .memory = field->nvml.call == CALL_MEMORY};
    double idle = field->id == FIELD_MEMORY_USED_BYTES ? IDLE_MEMORY_MIB * MIB : IDLE_MEMORY_MIB;

    if (processes == NULL || processes->count < processes->total)
        return use;
    use.processes = processes;
    use.rest_is_idle = device_value <= (use.memory ? idle : 0) || all_use_is_attributed(&use);
    return use;
}

int64_t pod_use_of(const struct pod_use *use, const struct claim *claim)
{
    int64_t sum = 0;

    if (use->processes == NULL || claim->uid[0] == '\0')
        return -1;
    for (size_t i = 0; i < use->processes->count; i++) {
        const struct gpu_process *process = &use->processes->items[i];
        if (!page_has_process(use->gpu, process) || !belongs(process, claim))
            continue;
        if (amount(use, process) < 0 || __builtin_add_overflow(sum, amount(use, process), &sum))
            return -1;
    }
    if (sum == 0 && !use->rest_is_idle)
        return -1;
    return use->memory ? sum : min_i64(sum, 100);
}
