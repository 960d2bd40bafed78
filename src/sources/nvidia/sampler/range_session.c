#include "sources/nvidia/sampler/range_session.h"

struct range_session {
    const char *const *metrics;
    size_t count;
    enum range_kind kind;
    struct chip chip;
    struct program program;
    struct cupti_ranges *ranges;
    uint8_t *image;
    size_t image_size;
    bool is_in_round;
};

enum status range_start(struct reason *why)
{
    struct cupti_profiler_initialize init = {0};

    return CUPTI(cuptiProfilerInitialize, &init, why) ? STATUS_OK : why->status;
}

enum status range_chip(struct cuda_context *context, struct chip *out, struct reason *why)
{
    uint32_t device = 0;

    if (cupti_check(CUPTI_TRACE(cuptiGetDeviceId, (context, &device)), why) != STATUS_OK)
        return why->status;
    struct cupti_chip_name name = {.device = device};
    if (!CUPTI(cuptiDeviceGetChipName, &name, why))
        return why->status;
    *out = (struct chip){.for_ranges = true};
    TEXT_COPY(out->name, name.name ? name.name : "");
    return STATUS_OK;
}

static bool read_availability(struct cuda_context *context, struct chip *chip, struct reason *why)
{
    struct cupti_context_availability query = {.context = context};

    if (!CUPTI(cuptiProfilerGetCounterAvailability, &query, why))
        return false;
    query.availability = chip->availability = xcalloc(query.availability_size, 1);
    return CUPTI(cuptiProfilerGetCounterAvailability, &query, why);
}

static bool make_image(struct range_session *session, struct reason *why)
{
    struct cupti_ranges_image_size size = {.ranges = session->ranges,
                                           .names = session->metrics,
                                           .count = session->count,
                                           .most_ranges = 1,
                                           .most_nodes = 1};

    if (!CUPTI(cuptiRangeProfilerGetCounterDataSize, &size, why))
        return false;
    session->image_size = size.image_size;
    session->image = xcalloc(size.image_size, 1);

    struct cupti_ranges_image init = {
        .ranges = session->ranges, .image_size = session->image_size, .image = session->image};
    return CUPTI(cuptiRangeProfilerCounterDataImageInitialize, &init, why);
}

static bool configure(struct range_session *session, struct cuda_context *context,
                      struct reason *why)
{
    struct cupti_ranges_enable enable = {.context = context};
    bool is_repeated = session->kind == RANGE_REPEATED;

    if (!CUPTI(cuptiRangeProfilerEnable, &enable, why))
        return false;
    session->ranges = enable.ranges;
    if (!make_image(session, why))
        return false;

    struct cupti_ranges_config config = {
        .ranges = session->ranges,
        .config_size = session->program.config_size,
        .config = session->program.config,
        .image_size = session->image_size,
        .image = session->image,
        .range_mode = is_repeated ? CUPTI_RANGE_OF_USER : CUPTI_RANGE_EACH_KERNEL,
        .replay_mode = is_repeated ? CUPTI_REPLAY_BY_USER : CUPTI_REPLAY_KERNEL,
        .most_ranges = 1,
        .levels = 1,
        .first_level = 1,
        .target_level = 1};
    return CUPTI(cuptiRangeProfilerSetConfig, &config, why);
}

struct range_session *range_open(struct cuda_context *context, const char *const *metrics,
                                 size_t count, enum range_kind kind, struct reason *why)
{
    struct range_session *session = xcalloc(1, sizeof(*session));

    *session = (struct range_session){.metrics = metrics, .count = count, .kind = kind};
    if (range_chip(context, &session->chip, why) == STATUS_OK &&
        read_availability(context, &session->chip, why) &&
        program_compile(&session->chip, metrics, count, &session->program, why) == STATUS_OK &&
        configure(session, context, why))
        return session;
    range_close(session);
    return NULL;
}

void range_close(struct range_session *session)
{
    struct reason ignored;
    bool is_complete;

    if (session == NULL)
        return;
    if (session->is_in_round)
        range_end_round(session, &is_complete, &ignored);
    if (session->ranges != NULL)
        cupti_call_cuptiRangeProfilerDisable(
            &(struct cupti_ranges_call){.ranges = session->ranges});
    program_free(&session->program);
    free(session->chip.availability);
    free(session->image);
    free(session);
}

size_t range_passes(const struct range_session *session)
{
    return session->program.passes;
}

enum status range_begin_round(struct range_session *session, struct reason *why)
{
    struct cupti_ranges_call start = {.ranges = session->ranges};
    struct cupti_ranges_push push = {.ranges = session->ranges, .name = "range"};

    if (!CUPTI(cuptiRangeProfilerStart, &start, why))
        return why->status;
    session->is_in_round = true;
    if (session->kind == RANGE_REPEATED && !CUPTI(cuptiRangeProfilerPushRange, &push, why))
        return why->status;
    return STATUS_OK;
}

enum status range_end_round(struct range_session *session, bool *is_complete, struct reason *why)
{
    struct cupti_ranges_call pop = {.ranges = session->ranges};
    struct cupti_ranges_stop stop = {.ranges = session->ranges};
    bool popped = session->kind != RANGE_REPEATED || CUPTI(cuptiRangeProfilerPopRange, &pop, why);

    session->is_in_round = false;
    if (!CUPTI(cuptiRangeProfilerStop, &stop, why) || !popped)
        return why->status;
    *is_complete = session->kind == RANGE_ONE_KERNEL || stop.is_complete;
    return STATUS_OK;
}

enum status range_read(struct range_session *session, double *values, struct reason *why)
{
    struct cupti_ranges_decode decode = {.ranges = session->ranges};
    struct cupti_ranges_info info = {.image = session->image, .image_size = session->image_size};
    struct cupti_evaluate evaluate = {.host = session->program.host,
                                      .image = session->image,
                                      .image_size = session->image_size,
                                      .names = session->metrics,
                                      .count = session->count,
                                      .values = values};

    if (!CUPTI(cuptiRangeProfilerDecodeData, &decode, why) ||
        !CUPTI(cuptiRangeProfilerGetCounterDataInfo, &info, why))
        return why->status;
    if (info.count != 1 || decode.dropped > 0)
        return reason_set(why, STATUS_ERROR, "CUPTI counted %zu ranges in place of one",
                          info.count + decode.dropped);
    return CUPTI(cuptiProfilerHostEvaluateToGpuValues, &evaluate, why) ? STATUS_OK : why->status;
}
