#include "cupti/image.h"

#include "base/clock.h"
#include "cupti/entry.h"
#include "cupti/host.h"

#include <string.h>

#define IMAGE_MAGIC UINT64_C(0x6567616d69677731)

enum {
    SAMPLE_BYTES = 19000
};

/* Always copied in and out, since the caller's memory need not be aligned. */
struct image_header {
    uint64_t magic;
    size_t capacity, count;
    unsigned profile;
    struct metric_set set;
};

size_t image_size_for(size_t samples)
{
    return sizeof(struct image_header) + samples * SAMPLE_BYTES;
}

bool image_initialize(uint8_t *image, size_t size, const struct metric_set *set,
                      const struct gpu *gpu)
{
    struct image_header header = {.magic = IMAGE_MAGIC, .profile = gpu->profile, .set = *set};

    if (image == NULL || size < image_size_for(1))
        return false;
    header.capacity = (size - sizeof(header)) / SAMPLE_BYTES;
    memset(image, 0, size);
    memcpy(image, &header, sizeof(header));
    return true;
}

static bool read_header(const uint8_t *image, size_t size, struct image_header *header)
{
    if (image == NULL || size < sizeof(*header))
        return false;
    memcpy(header, image, sizeof(*header));
    return header->magic == IMAGE_MAGIC && size >= image_size_for(header->capacity);
}

bool image_is_valid(const uint8_t *image, size_t size)
{
    struct image_header header;

    return read_header(image, size, &header);
}

size_t image_count(const uint8_t *image)
{
    struct image_header header;

    memcpy(&header, image, sizeof(header));
    return header.count;
}

bool image_append(uint8_t *image, const struct sample *sample)
{
    struct image_header header;

    memcpy(&header, image, sizeof(header));
    if (header.count == header.capacity)
        return false;
    memcpy(image + image_size_for(header.count++), sample, sizeof(*sample));
    memcpy(image, &header, sizeof(header));
    return true;
}

static bool read_sample(const uint8_t *image, size_t size, size_t index,
                        struct image_header *header, struct sample *sample)
{
    if (!read_header(image, size, header) || index >= header->count)
        return false;
    memcpy(sample, image + image_size_for(index), sizeof(*sample));
    return true;
}

int cuptiPmSamplingGetCounterDataInfo(struct cupti_image_info *call)
{
    struct image_header header;

    ENTER(cuptiPmSamplingGetCounterDataInfo, call,
          read_header(call->image, call->image_size, &header));
    call->total = header.capacity;
    call->populated = call->completed = header.count;
    return CUPTI_OK;
}

int cuptiPmSamplingCounterDataGetSampleInfo(struct cupti_sample_info *call)
{
    struct image_header header;
    struct sample sample;

    ENTER(cuptiPmSamplingCounterDataGetSampleInfo, call,
          call->sampler &&
              read_sample(call->image, call->image_size, call->sample, &header, &sample));
    call->start_ns = (uint64_t)sample.start_ns;
    call->end_ns = (uint64_t)sample.end_ns;
    return CUPTI_OK;
}

int cuptiProfilerHostEvaluateToGpuValues(struct cupti_evaluate *call)
{
    struct image_header header;
    struct sample sample;

    ENTER(cuptiProfilerHostEvaluateToGpuValues, call,
          call->names && call->values &&
              read_sample(call->image, call->image_size, call->sample, &header, &sample));
    host_touch(call->host);
    for (size_t i = 0; i < call->count; i++) {
        const char *suffix;
        const struct metric *metric = metric_parse(call->host->set.chip, call->names[i], &suffix);
        REQUIRE(metric && (header.set.has[metric - metrics] || metric->formula == EVERY_CYCLE),
                CUPTI_UNKNOWN);
        call->values[i] = metric_value(metric, suffix, &profiles[header.profile], &sample.mean,
                                       to_seconds(sample.end_ns - sample.start_ns));
    }
    return CUPTI_OK;
}
