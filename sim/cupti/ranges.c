/* Range profiling, of one range in each image. Its counts are those of the work submitted in it. */
#include "base/clock.h"
#include "cupti/image.h"
#include "cupti/tracing.h"
#include "world/ownership.h"

#include <stdlib.h>
#include <string.h>

struct cupti_ranges {
    struct cuda_context *context;
    struct gpu *gpu;
    int claim;
    struct cupti_ranges_config config; /* its image is NULL until SetConfig succeeds */
    struct metric_set set;
    bool is_started, is_pushed;
    size_t passes_done, found;
    int64_t counted_ns; /* in the last pass */
    struct quantities total;
};

static struct cupti_ranges *enabled[MAX_GPUS];

int cuptiProfilerGetCounterAvailability(struct cupti_context_availability *call)
{
    ENTER(cuptiProfilerGetCounterAvailability, call, call->context);
    return give_availability(observer_device(call->context), call->availability,
                             &call->availability_size);
}

int cuptiRangeProfilerEnable(struct cupti_ranges_enable *call)
{
    struct gpu *gpu;

    ENTER(cuptiRangeProfilerEnable, call, call->context && follow_driver());
    int result = open_device(observer_device(call->context), &gpu);
    REQUIRE(result == CUPTI_OK, result);
    int claim = counters_claim(world_current_fd(), gpu);
    REQUIRE(claim >= 0, CUPTI_HARDWARE_BUSY);
    call->ranges = enabled[observer_device(call->context)] = xcalloc(1, sizeof(*call->ranges));
    *call->ranges = (struct cupti_ranges){.context = call->context, .gpu = gpu, .claim = claim};
    return CUPTI_OK;
}

int cuptiRangeProfilerDisable(struct cupti_ranges_call *call)
{
    ENTER(cuptiRangeProfilerDisable, call, call->ranges);
    for (size_t i = 0; i < MAX_GPUS; i++) {
        if (enabled[i] == call->ranges)
            enabled[i] = NULL;
    }
    counters_release(call->ranges->gpu, call->ranges->claim);
    free(call->ranges);
    return CUPTI_OK;
}

int cuptiRangeProfilerGetCounterDataSize(struct cupti_ranges_image_size *call)
{
    ENTER(cuptiRangeProfilerGetCounterDataSize, call,
          call->ranges && call->names && call->count > 0 && call->most_ranges > 0);
    call->image_size = image_size_for(call->most_ranges);
    return CUPTI_OK;
}

int cuptiRangeProfilerCounterDataImageInitialize(struct cupti_ranges_image *call)
{
    ENTER(cuptiRangeProfilerCounterDataImageInitialize, call,
          call->ranges && image_initialize(call->image, call->image_size, &call->ranges->set,
                                           call->ranges->gpu));
    return CUPTI_OK;
}

int cuptiRangeProfilerSetConfig(struct cupti_ranges_config *call)
{
    ENTER(cuptiRangeProfilerSetConfig, call,
          call->ranges && set_from_image(call->config, call->config_size, &call->ranges->set) &&
              image_is_valid(call->image, call->image_size) && call->levels > 0);
    REQUIRE((call->range_mode == CUPTI_RANGE_EACH_KERNEL) ==
                (call->replay_mode == CUPTI_REPLAY_KERNEL),
            CUPTI_NOT_SUPPORTED);
    call->ranges->config = *call;
    image_initialize(call->image, call->image_size, &call->ranges->set, call->ranges->gpu);
    return CUPTI_OK;
}

int cuptiRangeProfilerStart(struct cupti_ranges_call *call)
{
    ENTER(cuptiRangeProfilerStart, call, call->ranges);
    REQUIRE(call->ranges->config.image && !call->ranges->is_started, CUPTI_INVALID_OPERATION);
    call->ranges->is_started = true;
    call->ranges->found = 0;
    call->ranges->counted_ns = 0;
    call->ranges->total = (struct quantities){0};
    return CUPTI_OK;
}

int cuptiRangeProfilerPushRange(struct cupti_ranges_push *call)
{
    ENTER(cuptiRangeProfilerPushRange, call, call->ranges && call->name);
    REQUIRE(call->ranges->is_started && call->ranges->config.range_mode == CUPTI_RANGE_OF_USER,
            CUPTI_INVALID_OPERATION);
    call->ranges->is_pushed = true;
    call->ranges->found++;
    return CUPTI_OK;
}

int cuptiRangeProfilerPopRange(struct cupti_ranges_call *call)
{
    ENTER(cuptiRangeProfilerPopRange, call, call->ranges);
    REQUIRE(call->ranges->is_pushed, CUPTI_INVALID_OPERATION);
    call->ranges->is_pushed = false;
    return CUPTI_OK;
}

void ranges_take(const struct task *task)
{
    struct cupti_ranges *ranges = enabled[observer_device(task->context)];

    if (ranges == NULL || !ranges->is_started || task->kind != TASK_KERNEL ||
        (ranges->config.range_mode == CUPTI_RANGE_OF_USER && !ranges->is_pushed))
        return;
    ranges->found += !ranges->is_pushed;
    ranges->counted_ns += task->work.duration_ns;
    for (size_t q = 0; q < QUANTITY_COUNT; q++)
        ranges->total.of[q] += task->work.level.of[q] * to_seconds(task->work.duration_ns);
}

static bool is_complete(const struct cupti_ranges *ranges)
{
    return ranges->config.replay_mode == CUPTI_REPLAY_KERNEL ||
           ranges->passes_done >= set_passes(&ranges->set);
}

int cuptiRangeProfilerStop(struct cupti_ranges_stop *call)
{
    ENTER(cuptiRangeProfilerStop, call, call->ranges);
    REQUIRE(call->ranges->is_started && !call->ranges->is_pushed, CUPTI_INVALID_OPERATION);
    call->ranges->is_started = false;
    call->pass = ++call->ranges->passes_done;
    call->is_complete = is_complete(call->ranges);
    return CUPTI_OK;
}

int cuptiRangeProfilerDecodeData(struct cupti_ranges_decode *call)
{
    ENTER(cuptiRangeProfilerDecodeData, call, call->ranges);
    const struct cupti_ranges *ranges = call->ranges;
    REQUIRE(ranges->config.image && !ranges->is_started, CUPTI_INVALID_OPERATION);
    struct sample sample = {.end_ns = max_i64(ranges->counted_ns, 1)};
    sample.mean = quantities_mean(&sample.mean, &ranges->total, sample.end_ns);
    call->dropped = ranges->found;
    if (ranges->found > 0 && is_complete(ranges))
        call->dropped -= image_append(ranges->config.image, &sample);
    return CUPTI_OK;
}

int cuptiRangeProfilerGetCounterDataInfo(struct cupti_ranges_info *call)
{
    ENTER(cuptiRangeProfilerGetCounterDataInfo, call,
          image_is_valid(call->image, call->image_size));
    call->count = image_count(call->image);
    return CUPTI_OK;
}
