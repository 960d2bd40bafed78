/* A PM sampling session. Nothing runs in between: decoding works out what was recorded. */
#include "base/clock.h"
#include "cupti/entry.h"
#include "cupti/image.h"
#include "world/ownership.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>

#define FIRST_SAMPLE_LEAD_NS (400 * MS)
#define RECORD_BYTES 2048.0

struct cupti_sampler {
    struct gpu *gpu;

    int claim;
    const uint8_t *config; /* the caller's; NULL until SetConfig succeeds */
    struct metric_set set;
    void *buffer;
    size_t buffer_bytes;
    int64_t interval_ns;

    int64_t started_ns, stopped_ns; /* stopped_ns is NEVER while it runs */
    int64_t next_sample_ns, drained_ns;
    int64_t wall_offset_ns;
    bool overflowed;
};

int cuptiPmSamplingEnable(struct cupti_enable *call)
{
    struct gpu *gpu;

    ENTER(cuptiPmSamplingEnable, call, true);
    int result = open_device(call->device, &gpu);
    REQUIRE(result == CUPTI_OK, result);
    call->sampler = xcalloc(1, sizeof(*call->sampler));
    call->sampler->gpu = gpu;
    return CUPTI_OK;
}

int cuptiPmSamplingDisable(struct cupti_sampler_call *call)
{
    ENTER(cuptiPmSamplingDisable, call, call->sampler);
    if (call->sampler->config != NULL) {
        munmap(call->sampler->buffer, call->sampler->buffer_bytes);
        counters_release(call->sampler->gpu, call->sampler->claim);
    }
    free(call->sampler);
    return CUPTI_OK;
}

static int take_hardware(struct cupti_sampler *sampler, size_t buffer_bytes)
{
    sampler->claim = counters_claim(world_current_fd(), sampler->gpu);
    REQUIRE(sampler->claim >= 0, errno == EAGAIN ? CUPTI_HARDWARE_BUSY : CUPTI_UNKNOWN);

    /* Never read: it is here because the real one counts as resident memory. */
    sampler->buffer = mmap(NULL, buffer_bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    sampler->buffer_bytes = buffer_bytes;
    if (sampler->buffer != MAP_FAILED)
        return CUPTI_OK;
    counters_release(sampler->gpu, sampler->claim);
    return CUPTI_OUT_OF_MEMORY;
}

int cuptiPmSamplingSetConfig(struct cupti_set_config *call)
{
    struct metric_set set;

    ENTER(cuptiPmSamplingSetConfig, call,
          call->sampler && set_from_image(call->config, call->config_size, &set) &&
              call->buffer_bytes > 0 && call->interval > 0 && call->interval < INT64_MAX / 2 &&
              (unsigned)call->trigger <= CUPTI_TRIGGER_TIME);
    struct cupti_sampler *sampler = call->sampler;
    bool by_time = call->trigger == CUPTI_TRIGGER_TIME;
    if (sampler->config != NULL)
        crash("SetConfig was called twice without Disable");
    REQUIRE(set.chip == chip_from_name(gpu_profile(sampler->gpu)->chip), CUPTI_INVALID_PARAMETER);
    REQUIRE(set_can_be_sampled(&set), CUPTI_NOT_SUPPORTED);
    REQUIRE(!by_time || !(set.chip & (TU104 | GA100)), CUPTI_NOT_SUPPORTED);
    int result = take_hardware(sampler, call->buffer_bytes);
    REQUIRE(result == CUPTI_OK, result);

    sampler->config = call->config;
    sampler->set = set;
    sampler->interval_ns = llround((double)call->interval * (by_time ? 1 : 1e9 / SYS_CLOCK_HZ));
    return CUPTI_OK;
}

int cuptiPmSamplingStart(struct cupti_sampler_call *call)
{
    ENTER(cuptiPmSamplingStart, call, call->sampler);
    struct cupti_sampler *sampler = call->sampler;
    REQUIRE(sampler->config && sampler->stopped_ns != NEVER, CUPTI_INVALID_OPERATION);
    sampler->started_ns = sampler->next_sample_ns = sampler->drained_ns = clock_now_ns();
    sampler->stopped_ns = NEVER;
    sampler->wall_offset_ns = world_wall_offset_ns();
    return CUPTI_OK;
}

int cuptiPmSamplingStop(struct cupti_sampler_call *call)
{
    ENTER(cuptiPmSamplingStop, call, call->sampler);
    REQUIRE(call->sampler->stopped_ns == NEVER, CUPTI_INVALID_OPERATION);
    call->sampler->stopped_ns = clock_now_ns();
    return CUPTI_OK;
}

int cuptiPmSamplingGetCounterDataSize(struct cupti_image_size *call)
{
    ENTER(cuptiPmSamplingGetCounterDataSize, call,
          call->sampler && call->names && call->count > 0 && call->max_samples > 0);
    call->image_size = image_size_for(call->max_samples);
    return CUPTI_OK;
}

int cuptiPmSamplingCounterDataImageInitialize(struct cupti_image_initialize *call)
{
    ENTER(cuptiPmSamplingCounterDataImageInitialize, call, call->sampler);
    REQUIRE(call->sampler->config, CUPTI_INVALID_OPERATION);
    return image_initialize(call->image, call->image_size, &call->sampler->set, call->sampler->gpu)
               ? CUPTI_OK
               : CUPTI_INVALID_PARAMETER;
}

static double bytes_buffered(const struct cupti_sampler *sampler, int64_t until_ns)
{
    const struct timeline *timeline = &sampler->gpu->timeline;
    int64_t records = (until_ns - sampler->next_sample_ns) / sampler->interval_ns;
    double active_seconds = timeline_total(timeline, until_ns).of[Q_SM] -
                            timeline_total(timeline, sampler->drained_ns).of[Q_SM];

    return (double)records * RECORD_BYTES +
           active_seconds * set_flood_bytes_per_s(&sampler->set, sampler->gpu);
}

static struct sample take_sample(struct cupti_sampler *sampler)
{
    int64_t start_ns = sampler->next_sample_ns;
    int64_t end_ns = start_ns + sampler->interval_ns;
    struct quantities earlier = timeline_total(&sampler->gpu->timeline, start_ns);
    struct quantities later = timeline_total(&sampler->gpu->timeline, end_ns);

    /* The first sample claims time in which nothing was counted. */
    if (start_ns == sampler->started_ns)
        start_ns -= FIRST_SAMPLE_LEAD_NS;
    sampler->next_sample_ns = end_ns;
    return (struct sample){start_ns + sampler->wall_offset_ns, end_ns + sampler->wall_offset_ns,
                           quantities_mean(&earlier, &later, end_ns - start_ns)};
}

static enum cupti_stop_reason drain(struct cupti_sampler *sampler, int64_t until_ns, uint8_t *image)
{
    enum cupti_stop_reason reason = CUPTI_STOP_END_OF_RECORDS;

    while (sampler->next_sample_ns + sampler->interval_ns <= until_ns) {
        struct sample sample = take_sample(sampler);
        if (!image_append(image, &sample))
            reason = CUPTI_STOP_IMAGE_FULL; /* and the record is lost */
    }
    sampler->drained_ns = until_ns;
    return reason;
}

int cuptiPmSamplingDecodeData(struct cupti_decode *call)
{
    ENTER(cuptiPmSamplingDecodeData, call,
          call->sampler && image_is_valid(call->image, call->image_size));
    struct cupti_sampler *sampler = call->sampler;
    struct metric_set still_there;
    REQUIRE(sampler->config, CUPTI_INVALID_OPERATION);
    if (!set_from_image(sampler->config, sizeof(still_there), &still_there))
        crash("the configuration image was freed before Disable");

    int64_t until_ns = min_i64(clock_now_ns(), sampler->stopped_ns);
    if (bytes_buffered(sampler, until_ns) > (double)sampler->buffer_bytes)
        sampler->overflowed = true;
    call->overflow = sampler->overflowed;
    call->stop_reason = CUPTI_STOP_OTHER;
    REQUIRE(!sampler->overflowed, CUPTI_OUT_OF_MEMORY);
    call->stop_reason = (int)drain(sampler, until_ns, call->image);
    return CUPTI_OK;
}
