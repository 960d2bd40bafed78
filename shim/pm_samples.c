#include "pm_samples.h"

#include "base/clock.h"
#include "match.h"
#include "placeholders.h"

#include <string.h>

#define HEADER(type, last) \
    .header.size = offsetof(struct type, last) + sizeof(((struct type *)NULL)->last)

struct window {
    int64_t from_ns, to_ns;
};

static bool read_stamps(const struct sampler *sampler, const uint8_t *image, size_t image_size,
                        size_t sample, struct window *out)
{
    struct cupti_sample_info info = {HEADER(cupti_sample_info, end_ns), .sampler = sampler->real,
                                     .image = image, .image_size = image_size, .sample = sample};

    if (REAL(cuptiPmSamplingCounterDataGetSampleInfo, {&info}) != CUPTI_OK)
        return false;
    *out = (struct window){(int64_t)info.start_ns, (int64_t)info.end_ns};
    return true;
}

/* The same, on our clock. */
static bool read_window(const struct sampler *sampler, const uint8_t *image, size_t image_size,
                        size_t sample, struct window *out)
{
    if (sampler->clock_offset_ns == NEVER || !read_stamps(sampler, image, image_size, sample, out))
        return false;
    out->from_ns += sampler->clock_offset_ns;
    out->to_ns += sampler->clock_offset_ns;
    return true;
}

/* Finds a fault of this kind that was in force at the moment. */
static bool fire_at(const struct call *call, enum fault_kind kind, int64_t moment_ns,
                    struct fault_entry *entry)
{
    for (size_t cursor = 0; match_next(call, &cursor, entry);) {
        if (entry->fault.kind == kind && entry->fault.begin_ns < moment_ns &&
            moment_ns <= entry->fault.end_ns && match_fire(entry))
            return true;
    }
    return false;
}

static void hide_samples(const struct call *call, struct sampler *sampler, size_t count)
{
    const struct cupti_decode *block = call->arguments[0].pointer;
    struct fault_entry entry;
    struct window window;

    for (size_t i = 0; i < count; i++) {
        if (!read_window(sampler, block->image, block->image_size, i, &window) ||
            !fire_at(call, FAULT_EMPTY, window.to_ns, &entry))
            continue;
        if (sampler->hidden_count == 0)
            sampler->hidden_first = i;
        sampler->hidden_count = i + 1 - sampler->hidden_first;
    }
}

static int decode(const struct call *call, struct sampler *sampler)
{
    struct cupti_decode *block = call->arguments[0].pointer;
    struct cupti_image_info info = {HEADER(cupti_image_info, completed), .image = block->image,
                                    .image_size = block->image_size};
    struct window newest;

    if (match_fire_kind(call, FAULT_OVERFLOW)) {
        block->overflow = 1;
        return CUPTI_OUT_OF_MEMORY;
    }
    int result = symbol_forward(call->symbol, call->arguments);
    sampler->hidden_count = 0;
    if (result != CUPTI_OK || REAL(cuptiPmSamplingGetCounterDataInfo, {&info}) != CUPTI_OK ||
        info.completed == 0 ||
        !read_stamps(sampler, block->image, block->image_size, info.completed - 1, &newest))
        return result;
    /* The GPU has a clock of its own. No sample ends in the future, so the least gap is best. */
    sampler->clock_offset_ns = min_i64(sampler->clock_offset_ns, clock_now_ns() - newest.to_ns);
    hide_samples(call, sampler, info.completed);
    return result;
}

static int count_samples(const struct call *call, const struct sampler *sampler)
{
    struct cupti_image_info *block = call->arguments[0].pointer;
    int result = symbol_forward(call->symbol, call->arguments);

    if (result == CUPTI_OK && block->completed >= sampler->hidden_count) {
        block->completed -= sampler->hidden_count;
        block->populated -= sampler->hidden_count;
    }
    return result;
}

static size_t real_index(const struct sampler *sampler, size_t sample)
{
    return sample < sampler->hidden_first ? sample : sample + sampler->hidden_count;
}

static int forward_with_real_index(const struct call *call, const struct sampler *sampler,
                                   size_t *sample)
{
    size_t asked = *sample;

    *sample = real_index(sampler, asked);
    int result = symbol_forward(call->symbol, call->arguments);
    *sample = asked;
    return result;
}

static void hold_still(const struct call *call, struct sampler *sampler, uint64_t *stamp)
{
    struct fault_entry entry;

    if (!fire_at(call, FAULT_STILL, (int64_t)*stamp + sampler->clock_offset_ns, &entry))
        return;
    /* Chosen once, because the offset goes on improving. */
    if (sampler->still_since_ns != entry.fault.begin_ns) {
        sampler->still_since_ns = entry.fault.begin_ns;
        sampler->still_stamp = (uint64_t)(entry.fault.begin_ns - sampler->clock_offset_ns);
    }
    *stamp = sampler->still_stamp;
}

static int describe_sample(const struct call *call, struct sampler *sampler)
{
    struct cupti_sample_info *block = call->arguments[0].pointer;
    int result = forward_with_real_index(call, sampler, &block->sample);

    if (result == CUPTI_OK && sampler->clock_offset_ns != NEVER) {
        hold_still(call, sampler, &block->start_ns);
        hold_still(call, sampler, &block->end_ns);
    }
    return result;
}

static bool is_clock(const char *metric)
{
    return strstr(metric, "cycles_elapsed") != NULL || strstr(metric, "__time_") != NULL;
}

static bool is_traffic(const char *metric)
{
    return strstr(metric, "dram") != NULL || strstr(metric, "pcie__") != NULL ||
           strstr(metric, "nvl") != NULL;
}

/* The sampler works some percents out from their sums, so a fault must hit both alike. */
static bool is_behind_a_percent(const char *metric)
{
    return (strncmp(metric, "sm__", 4) == 0 || strncmp(metric, "dram__", 6) == 0) &&
           !is_clock(metric) && strstr(metric, ".pct") == NULL;
}

static void dilute(const struct call *call, struct window window)
{
    const struct cupti_evaluate *block = call->arguments[0].pointer;
    double live = match_live_share(call, FAULT_FROZEN, window.from_ns, window.to_ns);
    double sm_live = match_live_share(call, FAULT_FROZEN_SM, window.from_ns, window.to_ns);
    double clock_live = match_live_share(call, FAULT_STILL, window.from_ns, window.to_ns);

    for (size_t i = 0; i < block->count; i++) {
        if (is_clock(block->names[i]))
            block->values[i] *= clock_live;
        else
            block->values[i] *= is_traffic(block->names[i]) || live < sm_live ? live : sm_live;
        if (is_behind_a_percent(block->names[i]))
            block->values[i] *= clock_live;
    }
}

static int evaluate(const struct call *call, const struct sampler *sampler)
{
    struct cupti_evaluate *block = call->arguments[0].pointer;
    int result = forward_with_real_index(call, sampler, &block->sample);
    struct window window;

    if (result != CUPTI_OK)
        return result;
    if (read_window(sampler, block->image, block->image_size, real_index(sampler, block->sample),
                    &window))
        dilute(call, window);
    if (!match_fire_kind(call, FAULT_IMPOSSIBLE))
        return result;
    for (size_t i = 0; i < block->count; i++) {
        if (strstr(block->names[i], ".pct") != NULL)
            block->values[i] = IMPOSSIBLE_PERCENT;
        else if (strstr(block->names[i], ".ratio") != NULL)
            block->values[i] = IMPOSSIBLE_PERCENT / 100;
        else if (is_behind_a_percent(block->names[i]))
            block->values[i] = 1e18;
    }
    return result;
}

int pm_samples_forward(const struct call *call, struct sampler *sampler)
{
    switch (call->symbol) {
    case SYMBOL_cuptiPmSamplingDecodeData:
        return decode(call, sampler);
    case SYMBOL_cuptiPmSamplingGetCounterDataInfo:
        return count_samples(call, sampler);
    case SYMBOL_cuptiPmSamplingCounterDataGetSampleInfo:
        return describe_sample(call, sampler);
    case SYMBOL_cuptiProfilerHostEvaluateToGpuValues:
        return evaluate(call, sampler);
    default:
        return symbol_forward(call->symbol, call->arguments);
    }
}
