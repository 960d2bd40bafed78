/* Profiling through NVML's GPM: the mean between two samples, then a short look for signs of life.
 */
#include "sources/nvidia/common/source.h"
#include "base/clock.h"
#include "sources/nvidia/nvml/mig.h"

#include <math.h>
#include <stdlib.h>

/* The driver refreshes its counters every 100 ms and answers shorter windows with zeros. */
#define SHORTEST_WINDOW_NS (150 * MS)

enum {
    START,
    END,
    PROBE,
    GPU_START, /* for an instance, a look at its GPU */
    GPU_END,
    GRAPHICS_START, /* while the recorder's windows leave the graphics engine out */
    SAMPLE_COUNT
};

struct gpm_lane {
    struct nvml_device *device;
    struct nvml_device *mig_device; /* NULL for a whole GPU */
    unsigned instance_id;
    bool has_seen_link_move;
    bool graphics_is_behind; /* its window began at GRAPHICS_START */
    struct nvml_gpm_sample *samples[SAMPLE_COUNT];
    int64_t taken_ns[SAMPLE_COUNT];
    struct nvml_gpm_query query;
};

static enum status take_sample(struct gpm_lane *lane, int which, struct reason *why)
{
    bool of_instance = lane->mig_device != NULL && which < GPU_START;
    struct nvml_gpm_sample *sample = lane->samples[which];

    if (which != START && which != GPU_START)
        clock_sleep_ns(lane->taken_ns[which - 1] + SHORTEST_WINDOW_NS - clock_now_ns());
    int result = of_instance ? NVML(nvmlGpmMigSampleGet, (lane->device, lane->instance_id, sample))
                             : NVML(nvmlGpmSampleGet, (lane->device, sample));
    lane->taken_ns[which] = clock_now_ns();
    return nvml_check(result, why);
}

static void ask_for(struct nvml_gpm_query *query, unsigned gpm_id)
{
    /* An entry that the driver leaves alone must not read as a successful zero. */
    query->metrics[query->count++] = (struct nvml_gpm_metric){.id = gpm_id, .result = NVML_UNKNOWN};
}

static enum status run_query(struct gpm_lane *lane, int earlier, int later, struct reason *why)
{
    lane->query.version = NVML_GPM_VERSION;
    lane->query.earlier = lane->samples[earlier];
    lane->query.later = lane->samples[later];
    return nvml_check(NVML(nvmlGpmMetricsGet, (&lane->query)), why);
}

static void close_lane(void *state)
{
    struct gpm_lane *lane = state;

    for (int i = 0; i < SAMPLE_COUNT; i++) {
        if (lane->samples[i] != NULL)
            NVML(nvmlGpmSampleFree, (lane->samples[i]));
    }
    free(lane);
}

static enum status check_support(struct nvml_device *device, struct reason *why)
{
    struct nvml_gpm_support support = {.version = NVML_GPM_VERSION};

    if (nvml_check(NVML(nvmlGpmQueryDeviceSupport, (device, &support)), why) != STATUS_OK)
        return why->status;
    if (!support.supported)
        return reason_set_cause(why, CAUSE_NO_GPM, "this GPU has no GPM, which came with Hopper");
    return STATUS_OK;
}

static void *open_lane(const struct request *request, struct reply *reply)
{
    struct nvml_device *device = nvml_find_device(&request->gpu, &reply->why);

    if (device == NULL || check_support(device, &reply->why) != STATUS_OK)
        return NULL;
    struct gpm_lane *lane = xcalloc(1, sizeof(*lane));
    enum status status = STATUS_OK;
    lane->device = device;
    if (is_instance(&request->gpu)) {
        lane->instance_id = request->gpu.instance.id;
        lane->mig_device = mig_find_device(device, &request->gpu.instance, &reply->why);
        status = lane->mig_device != NULL ? STATUS_OK : reply->why.status;
    }
    for (int i = 0;
         i < (lane->mig_device != NULL ? GRAPHICS_START : GPU_START) && status == STATUS_OK; i++)
        status = nvml_check(NVML(nvmlGpmSampleAlloc, (&lane->samples[i])), &reply->why);
    if (status == STATUS_OK && take_sample(lane, START, &reply->why) == STATUS_OK)
        return lane;
    if (lane->mig_device != NULL)
        mig_is_gone(lane->mig_device, &request->gpu.instance, &reply->why);
    close_lane(lane);
    return NULL;
}

static void convert(const struct nvml_gpm_metric *metric, double seconds, struct measurement *out)
{
    const struct field *field = field_by_id(out->field_id);
    double value = metric->value * (field->scale != 0 ? field->scale : 1);

    if (metric->result == NVML_INVALID_ARGUMENT) {
        reason_set(&out->why, STATUS_UNSUPPORTED, "this driver's GPM does not know the metric");
        out->why.layer = LAYER_DRIVER;
        out->why.code = metric->result;
    } else if (metric->result != NVML_OK) {
        nvml_check(metric->result, &out->why);
    } else {
        out->why.status = STATUS_OK;
        out->value.real = value;
        out->seconds = seconds;
    }
}

static bool is_graphics(const struct measurement *measurement)
{
    return field_by_id(measurement->field_id)->gpm_id == NVML_GPM_GRAPHICS;
}

/* The sample at which its window began, or -1 if it is left for a client's round. */
static int start_of(const struct gpm_lane *lane, const struct measurement *measurement)
{
    if (measurement->attempt == ATTEMPT_PUT_OFF)
        return -1;
    return lane->graphics_is_behind && is_graphics(measurement) ? GRAPHICS_START : START;
}

static enum status read_window(struct gpm_lane *lane, int start, struct measurement *measurements,
                               size_t count, struct reason *why)
{
    double seconds = to_seconds(lane->taken_ns[END] - lane->taken_ns[start]);
    const struct nvml_gpm_metric *metric = lane->query.metrics;

    lane->query.count = 0;
    for (size_t i = 0; i < count; i++) {
        if (start_of(lane, &measurements[i]) == start)
            ask_for(&lane->query, field_by_id(measurements[i].field_id)->gpm_id);
    }
    if (lane->query.count > 0 && run_query(lane, start, END, why) != STATUS_OK)
        return why->status;
    for (size_t i = 0; i < count; i++) {
        if (start_of(lane, &measurements[i]) != start)
            continue;
        convert(metric++, seconds, &measurements[i]);
        measurements[i].at_ns = lane->taken_ns[END];
    }
    return STATUS_OK;
}

/* Counters that froze inside the window dilute it unseen; only what follows gives them away. */
static enum status probe(struct gpm_lane *lane, bool closer_look, struct evidence *evidence,
                         struct reason *why)
{
    static const unsigned ids[] = {NVML_GPM_SM,      NVML_GPM_DRAM,      NVML_GPM_PCIE_TX,
                                   NVML_GPM_PCIE_RX, NVML_GPM_NVLINK_TX, NVML_GPM_NVLINK_RX};

    lane->query.count = 0;
    for (size_t i = 0; i < ARRAY_LEN(ids); i++)
        ask_for(&lane->query, ids[i]);
    if (closer_look) /* it costs hundreds of times what the others do */
        ask_for(&lane->query, NVML_GPM_GRAPHICS);
    if (take_sample(lane, PROBE, why) != STATUS_OK || run_query(lane, END, PROBE, why) != STATUS_OK)
        return why->status;

    *evidence = (struct evidence){.present = true, .flat = true, .activity = -1};
    for (size_t i = 0; i < lane->query.count; i++) {
        const struct nvml_gpm_metric *metric = &lane->query.metrics[i];
        if (metric->result != NVML_OK || isnan(metric->value))
            continue;
        evidence->flat &= metric->value == 0;
        if (metric->id == NVML_GPM_SM || metric->id == NVML_GPM_GRAPHICS)
            evidence->activity = fmax(evidence->activity, metric->value / 100);
        else if (metric->id != NVML_GPM_DRAM)
            evidence->link_bytes_per_s += metric->value * (double)MIB;
    }
    return STATUS_OK;
}

/* An idle instance is exactly flat, and has no link counters. Its GPU's must vouch for it. */
static enum status consult_gpu(struct gpm_lane *lane, struct evidence *evidence, struct reason *why)
{
    struct reason refusal;

    if (!evidence->flat && lane->has_seen_link_move)
        return STATUS_OK;
    lane->query.count = 0;
    ask_for(&lane->query, NVML_GPM_PCIE_TX);
    ask_for(&lane->query, NVML_GPM_PCIE_RX);
    if (take_sample(lane, GPU_START, &refusal) != STATUS_OK ||
        take_sample(lane, GPU_END, &refusal) != STATUS_OK ||
        run_query(lane, GPU_START, GPU_END, &refusal) != STATUS_OK) {
        if (refusal.status == STATUS_UNSUPPORTED || refusal.status == STATUS_NO_PERMISSION)
            return STATUS_OK;
        *why = refusal;
        return why->status;
    }
    for (size_t i = 0; i < lane->query.count; i++) {
        const struct nvml_gpm_metric *metric = &lane->query.metrics[i];
        if (metric->result != NVML_OK || !(metric->value > 0))
            continue;
        evidence->link_bytes_per_s += metric->value * (double)MIB;
        evidence->flat = false;
        lane->has_seen_link_move = true;
    }
    return STATUS_OK;
}

static void move_sample(struct gpm_lane *lane, int from, int to)
{
    struct nvml_gpm_sample *spent = lane->samples[to];

    lane->samples[to] = lane->samples[from];
    lane->taken_ns[to] = lane->taken_ns[from];
    lane->samples[from] = spent;
}

/*
 * The recorder can wait a round. So its window ends at the last look for signs of life, and one new
 * sample, with no sleep, vouches for it.
 */
static enum status end_window(struct gpm_lane *lane, bool for_recorder, struct reason *why)
{
    if (!for_recorder || lane->taken_ns[PROBE] <= lane->taken_ns[START])
        return take_sample(lane, END, why);
    move_sample(lane, PROBE, END);
    return STATUS_OK;
}

/* The graphics engine costs more than all the rest of a second. Returns whether it was asked for.
 */
static bool put_off_graphics(struct gpm_lane *lane, struct measurement *measurements, size_t count)
{
    struct nvml_gpm_sample **spare = &lane->samples[GRAPHICS_START];
    bool any = false;

    for (size_t i = 0; i < count; i++) {
        if (is_graphics(&measurements[i]) &&
            (*spare != NULL || NVML(nvmlGpmSampleAlloc, (spare)) == NVML_OK)) {
            measurements[i].attempt = ATTEMPT_PUT_OFF;
            any = true;
        }
    }
    return any;
}

static enum status collect(void *state, const struct request *request,
                           struct measurement *measurements, struct reply *reply)
{
    struct gpm_lane *lane = state;
    size_t count = request->field_count;
    bool puts_off = request->for_recorder && put_off_graphics(lane, measurements, count);

    lane->graphics_is_behind &= !request->after_stall;
    if (request->after_stall && lane->taken_ns[PROBE] > lane->taken_ns[START])
        move_sample(lane, PROBE, START);
    bool measured =
        end_window(lane, request->for_recorder, &reply->why) == STATUS_OK &&
        read_window(lane, START, measurements, count, &reply->why) == STATUS_OK &&
        read_window(lane, GRAPHICS_START, measurements, count, &reply->why) == STATUS_OK &&
        probe(lane, request->closer_look, &reply->evidence, &reply->why) == STATUS_OK;

    if (lane->mig_device != NULL &&
        (mig_is_gone(lane->mig_device, &request->gpu.instance, &reply->why) ||
         (measured && consult_gpu(lane, &reply->evidence, &reply->why) != STATUS_OK)))
        return reply->why.status;
    if (!measured)
        return reply->why.status;
    if (puts_off && !lane->graphics_is_behind)
        move_sample(lane, START, GRAPHICS_START);
    lane->graphics_is_behind = puts_off;
    move_sample(lane, END, START);
    return STATUS_OK;
}

const struct source_methods gpm_source = {open_lane, collect, close_lane};
