#include "sources/nvidia/sampler/session.h"

#include "base/clock.h"
#include "sources/nvidia/abi/cuda.h"
#include "sources/nvidia/sampler/evaluation.h"
#include "sources/nvidia/sampler/recipes.h"

#include <stdlib.h>
#include <string.h>

/* The system clock runs between about a quarter of and twice 1 GHz, which the interval assumes. */
enum {
    SYSCLK_SLOWEST = 4,
    SYSCLK_FASTEST = 2
};

struct image {
    uint8_t *bytes;
    size_t size;
    bool used;
    size_t skipped; /* samples at its start that are not handed out */
};

struct pm_session {
    const char *const *metrics;
    size_t metric_count;
    struct program program;
    struct evaluation *evaluation;
    struct cupti_sampler *sampler;
    bool started, sysclk, seen_first;
    uint64_t interval;
    int64_t sized_for_ns; /* the room that CUPTI was last asked about, and its answer */
    size_t image_size;
    struct image images[SESSION_MAX_IMAGES], blank;
};

enum status sampler_start(struct reason *why)
{
    struct cupti_profiler_initialize init = {0};
    int version = 0;

    /* cuInit wakes every GPU, so it waits until CUPTI is known to be there. */
    if (cuda_load(&version, why) != STATUS_OK || cupti_load(version, why) != STATUS_OK ||
        cuda_check(CUDA(cuInit, (0)), why) != STATUS_OK ||
        !CUPTI(cuptiProfilerInitialize, &init, why))
        return why->status;
    return STATUS_OK;
}

enum status sampler_device_open(const char *uuid, struct sampler_device *out, struct reason *why)
{
    int ordinal;

    *out = (struct sampler_device){0};
    if (cuda_find_device(uuid, &ordinal, why) != STATUS_OK)
        return why->status;
    out->ordinal = (size_t)ordinal;

    struct cupti_chip_name name = {.device = out->ordinal};
    struct cupti_availability query = {.device = out->ordinal};
    if (!CUPTI(cuptiDeviceGetChipName, &name, why) ||
        !CUPTI(cuptiPmSamplingGetCounterAvailability, &query, why))
        return why->status;
    TEXT_COPY(out->chip.name, name.name ? name.name : "");
    query.availability = out->chip.availability = xcalloc(query.availability_size, 1);
    if (CUPTI(cuptiPmSamplingGetCounterAvailability, &query, why))
        return STATUS_OK;
    sampler_device_close(out);
    return why->status;
}

void sampler_device_close(struct sampler_device *device)
{
    free(device->chip.availability);
    device->chip.availability = NULL;
}

/* Turing and GA100 count the interval in powers of two. */
static uint64_t power_of_two_below(uint64_t number)
{
    uint64_t power = 32;

    while (power * 2 <= number)
        power *= 2;
    return power;
}

static bool uses_sysclk(const struct chip *chip, const struct session_settings *settings)
{
    return settings->force_sysclk || !family_has_time_trigger(family_of_chip(chip->name));
}

void sample_length_bounds(const struct chip *chip, const struct session_settings *settings,
                          int64_t *shortest_ns, int64_t *longest_ns)
{
    int64_t cycles = (int64_t)power_of_two_below((uint64_t)settings->period_ns);
    bool sysclk = uses_sysclk(chip, settings);

    *shortest_ns = sysclk ? cycles / SYSCLK_FASTEST : settings->period_ns;
    *longest_ns = sysclk ? cycles * SYSCLK_SLOWEST : settings->period_ns;
}

static bool ask_image_size(struct pm_session *session, int64_t room_ns, struct reason *why)
{
    uint64_t shortest_ns = session->interval / (session->sysclk ? SYSCLK_FASTEST : 1);
    struct cupti_image_size size = {.sampler = session->sampler,
                                    .names = session->metrics,
                                    .count = session->metric_count,
                                    .max_samples = (uint32_t)((uint64_t)room_ns / shortest_ns + 8)};

    if (!CUPTI(cuptiPmSamplingGetCounterDataSize, &size, why))
        return false;
    session->sized_for_ns = room_ns;
    session->image_size = size.image_size;
    return true;
}

enum status session_clear_image(struct pm_session *session, size_t index, int64_t room_ns,
                                struct reason *why)
{
    struct image *image = &session->images[index];

    if (room_ns != session->sized_for_ns && !ask_image_size(session, room_ns, why))
        return why->status;
    if (image->size != session->image_size) {
        free(image->bytes);
        *image = (struct image){.bytes = calloc(session->image_size, 1)};
        if (image->bytes == NULL)
            return reason_set(why, STATUS_ERROR, "no memory for a counter image of %zu MiB",
                              session->image_size / MIB);
        image->size = session->image_size;
    } else if (!image->used) {
        return STATUS_OK;
    }

    struct cupti_image_initialize init = {
        .sampler = session->sampler, .image_size = image->size, .image = image->bytes};
    image->used = !CUPTI(cuptiPmSamplingCounterDataImageInitialize, &init, why);
    return image->used ? why->status : STATUS_OK;
}

void session_recycle_image(struct pm_session *session, size_t index)
{
    struct image *image = &session->images[index];

    if (session->blank.bytes == NULL || image->size != session->blank.size)
        return;
    memcpy(image->bytes, session->blank.bytes, image->size);
    image->used = false;
}

/* Without the memory for it, images are cleared the slow way. */
static void keep_blank(struct pm_session *session)
{
    const struct image *first = session->images;

    session->blank =
        (struct image){.bytes = first->size ? malloc(first->size) : NULL, .size = first->size};
    if (session->blank.bytes != NULL)
        memcpy(session->blank.bytes, first->bytes, first->size);
}

static bool configure(struct pm_session *session, size_t ordinal, size_t buffer_bytes,
                      struct reason *why)
{
    struct cupti_enable enable = {.device = ordinal};

    if (!CUPTI(cuptiPmSamplingEnable, &enable, why))
        return false;
    session->sampler = enable.sampler;

    struct cupti_set_config config = {.sampler = session->sampler,
                                      .config_size = session->program.config_size,
                                      .config = session->program.config,
                                      .buffer_bytes = buffer_bytes,
                                      .interval = session->interval,
                                      .trigger = session->sysclk ? CUPTI_TRIGGER_SYSCLK
                                                                 : CUPTI_TRIGGER_TIME};
    return CUPTI(cuptiPmSamplingSetConfig, &config, why);
}

static enum status ask_cupti(void *sample, const char *const *names, size_t count, double *values,
                             struct reason *why)
{
    struct cupti_evaluate call = *(const struct cupti_evaluate *)sample;

    call.names = names;
    call.count = count;
    call.values = values;
    return CUPTI(cuptiProfilerHostEvaluateToGpuValues, &call, why) ? STATUS_OK : why->status;
}

struct pm_session *session_open(const struct sampler_device *device, const char *const *metrics,
                                size_t count, const struct session_settings *settings,
                                struct reason *why)
{
    struct pm_session *session = xcalloc(1, sizeof(*session));

    session->metrics = metrics;
    session->metric_count = count;
    session->evaluation = evaluation_new(metrics, count, ask_cupti);
    session->sysclk = uses_sysclk(&device->chip, settings);
    session->interval = (uint64_t)settings->period_ns;
    if (session->sysclk)
        session->interval = power_of_two_below(session->interval);
    bool ok = program_compile(&device->chip, metrics, count, &session->program, why) == STATUS_OK &&
              configure(session, device->ordinal, settings->buffer_bytes, why);
    for (size_t i = 0; ok && i < settings->image_count; i++)
        ok = session_clear_image(session, i, settings->room_ns, why) == STATUS_OK;
    if (ok && settings->keeps_blank)
        keep_blank(session);
    if (ok)
        return session;
    session_stop(session);
    return NULL;
}

enum status session_begin(struct pm_session *session, struct reason *why)
{
    struct cupti_sampler_call start = {.sampler = session->sampler};

    session->started = CUPTI(cuptiPmSamplingStart, &start, why);
    return session->started ? STATUS_OK : why->status;
}

void session_halt(struct pm_session *session)
{
    struct cupti_sampler_call call = {.sampler = session->sampler};

    if (session->started)
        cupti_call_cuptiPmSamplingStop(&call);
    session->started = false;
}

void session_stop(struct pm_session *session)
{
    if (session == NULL)
        return;
    struct cupti_sampler_call call = {.sampler = session->sampler};
    session_halt(session);
    /* A sampler cannot be configured twice, so every set gets a new one. */
    if (session->sampler != NULL)
        cupti_call_cuptiPmSamplingDisable(&call);
    program_free(&session->program);
    evaluation_free(session->evaluation);
    for (size_t i = 0; i < SESSION_MAX_IMAGES; i++)
        free(session->images[i].bytes);
    free(session->blank.bytes);
    free(session);
}

enum status session_decode(struct pm_session *session, size_t index, struct batch *out,
                           struct reason *why)
{
    struct image *image = &session->images[index];

    *out = (struct batch){.image = index};
    if (session_clear_image(session, index, session->sized_for_ns, why) != STATUS_OK)
        return why->status;

    struct cupti_decode decode = {
        .sampler = session->sampler, .image = image->bytes, .image_size = image->size};
    struct cupti_image_info info = {.image = image->bytes, .image_size = image->size};
    image->used = true;

    int result = cupti_call_cuptiPmSamplingDecodeData(&decode);
    if (decode.overflow || result == CUPTI_OUT_OF_MEMORY) {
        out->overflow = true;
        reason_set(why, STATUS_STALLED,
                   "the hardware buffer overflowed: cuptiPmSamplingDecodeData returned %d", result);
        why->code = result;
        return STATUS_STALLED;
    }
    if (cupti_check(result, why) != STATUS_OK ||
        !CUPTI(cuptiPmSamplingGetCounterDataInfo, &info, why))
        return why->status;
    image->skipped = !session->seen_first && info.completed > 0;
    session->seen_first |= info.completed > 0;
    out->count = info.completed - image->skipped;
    out->image_full = decode.stop_reason == CUPTI_STOP_IMAGE_FULL;
    out->drained = decode.stop_reason == CUPTI_STOP_END_OF_RECORDS;
    return STATUS_OK;
}

enum status session_sample(const struct pm_session *session, const struct batch *batch,
                           size_t index, struct sample *out, double *values, struct reason *why)
{
    const struct image *image = &session->images[batch->image];
    struct cupti_sample_info info = {.sampler = session->sampler,
                                     .image = image->bytes,
                                     .image_size = image->size,
                                     .sample = index + image->skipped};
    struct cupti_evaluate evaluate = {.host = session->program.host,
                                      .image = image->bytes,
                                      .image_size = image->size,
                                      .sample = info.sample};

    if (!CUPTI(cuptiPmSamplingCounterDataGetSampleInfo, &info, why) ||
        evaluation_run(session->evaluation, &evaluate, values, why) != STATUS_OK)
        return why->status;
    *out = (struct sample){info.start_ns, info.end_ns};
    return STATUS_OK;
}
