#include "sources/nvidia/nvml/process_utilization.h"

#include "base/clock.h"

#include <stdlib.h>

/* The longest period that the GPU's own utilization covers. */
#define WINDOW_NS SECOND

enum {
    FIRST_CAPACITY = 128,
    MAX_CAPACITY = 16384,
    ATTEMPTS = 3,
};

struct samples {
    struct nvml_process_sample *items;
    unsigned count;
};

/* The driver wants room for its whole ring, however few processes there are, and says how much. */
static int fetch(struct nvml_device *device, struct samples *out)
{
    uint64_t since_us = (uint64_t)(clock_wall_ns() - WINDOW_NS) / 1000;
    unsigned capacity = FIRST_CAPACITY;

    for (int attempt = 0; attempt < ATTEMPTS && capacity <= MAX_CAPACITY; attempt++) {
        unsigned count = capacity;
        free(out->items);
        out->items = xcalloc(capacity, sizeof(*out->items));
        int result = NVML(nvmlDeviceGetProcessUtilization, (device, out->items, &count, since_us));
        if (result == NVML_OK)
            out->count = (unsigned)min_i64(count, capacity);
        if (result != NVML_INSUFFICIENT_SIZE)
            return result;
        capacity = (unsigned)max_i64(count, 2 * (int64_t)capacity);
    }
    return NVML_INSUFFICIENT_SIZE;
}

static const struct nvml_process_sample *latest(const struct samples *samples, uint32_t pid)
{
    const struct nvml_process_sample *found = NULL;

    for (size_t i = 0; i < samples->count; i++) {
        const struct nvml_process_sample *sample = &samples->items[i];
        if (sample->pid == pid && (found == NULL || sample->time_us > found->time_us))
            found = sample;
    }
    return found;
}

static bool is_listed(const struct process_list *list, uint32_t pid)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i].pid == pid)
            return true;
    }
    return false;
}

/*
 * An idle process has no sample. But samples also go missing on a busy GPU, and can carry the pids
 * of another namespace, so silence counts only if the GPU's work is all accounted for.
 */
static bool silence_is_idleness(struct nvml_device *device, const struct samples *samples,
                                const struct process_list *list)
{
    struct nvml_utilization rates = {0};
    bool any_work = false;

    for (size_t i = 0; i < samples->count; i++) {
        if (samples->items[i].sm > 0 && !is_listed(list, samples->items[i].pid))
            return false;
        any_work |= samples->items[i].sm > 0;
    }
    return any_work ||
           (NVML(nvmlDeviceGetUtilizationRates, (device, &rates)) == NVML_OK && rates.gpu == 0);
}

void process_utilization_read(struct nvml_device *device, struct process_list *list)
{
    struct samples samples = {0};
    int result = fetch(device, &samples);
    bool idle = (result == NVML_OK || result == NVML_NOT_FOUND) &&
                silence_is_idleness(device, &samples, list);

    for (struct gpu_process *process = list->items; process < list->items + list->count;
         process++) {
        const struct nvml_process_sample *sample = latest(&samples, process->pid);
        if (sample != NULL)
            process->utilization = sample->sm <= 100 ? (int)sample->sm : -1;
        else
            process->utilization = idle ? 0 : -1;
    }
    free(samples.items);
}
