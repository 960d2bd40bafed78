#include "outputs/prometheus/clock_starts.h"

#include <stdlib.h>
#include <string.h>

static bool is_of(const struct gpu_clock_starts *own, const struct gpu *gpu)
{
    return strcmp(own->uuid, gpu->monitor.identity.uuid) == 0;
}

static void take_sample(struct clock_starts *starts, const struct gpu *gpu, uint64_t mask)
{
    if (gpu->id >= starts->count)
        starts->gpus = xrealloc(starts->gpus, gpu->id + 1, sizeof(*starts->gpus));
    while (starts->count <= gpu->id)
        starts->gpus[starts->count++] = (struct gpu_clock_starts){0};

    struct gpu_clock_starts *own = &starts->gpus[gpu->id];
    if (!is_of(own, gpu)) {
        *own = (struct gpu_clock_starts){.last_mask = mask};
        TEXT_COPY(own->uuid, gpu->monitor.identity.uuid);
    }
    for (unsigned bit = 0; bit < CLOCK_EVENT_KINDS; bit++)
        own->counts[bit] += (mask & ~own->last_mask) >> bit & 1;
    own->last_mask = mask;
}

void clock_starts_follow(struct clock_starts *starts, const struct engine *engine,
                         const struct watch *watch)
{
    FOR_EACH_GPU(gpu, engine) {
        struct reading reading = view_read(watch_view(watch, gpu), field_by_id(FIELD_CLOCK_EVENTS));
        if (reading.status == STATUS_OK && monitor_is_identified(&gpu->monitor))
            take_sample(starts, gpu, (uint64_t)reading.value.integer);
    }
}

uint64_t clock_starts_of(const struct clock_starts *starts, const struct gpu *gpu, unsigned bit)
{
    bool is_known = gpu->id < starts->count && is_of(&starts->gpus[gpu->id], gpu);

    return is_known ? starts->gpus[gpu->id].counts[bit] : 0;
}

void clock_starts_free(struct clock_starts *starts)
{
    free(starts->gpus);
}
