#include "tools/profile/gpm_recorder.h"

#include "model/fields/field.h"
#include "model/fields/range.h"

#include <math.h>
#include <string.h>

/* The driver refreshes its counters every 100 ms, and answers shorter windows with zeros. */
#define WINDOW_NS (200 * MS)
#define LONGEST_WINDOW_NS (4 * SECOND) /* that a capture can hold */
#define OVERSHOOT 0.25

static const struct {
    const char *role, *unit;
    enum field_id field_id;
} columns[] = {
    {"graphics", UNIT_RATIO, FIELD_GRAPHICS},
    {"sm", UNIT_RATIO, FIELD_SM},
    {"occupancy", UNIT_RATIO, FIELD_OCCUPANCY},
    {"tensor", UNIT_RATIO, FIELD_TENSOR},
    {"dram", UNIT_RATIO, FIELD_DRAM},
    {"pcie_rx", UNIT_BYTES_PER_S, FIELD_PCIE_RX},
    {"pcie_tx", UNIT_BYTES_PER_S, FIELD_PCIE_TX},
};

struct gpm_recorder {
    struct nvml_device *device;
    const struct recording_target *target;
    int position;
    struct stepper stepper;
    struct nvml_gpm_query query;
    struct nvml_gpm_sample *earlier, *later;
    bool has_earlier;
    int64_t taken_ns; /* monotonic */
};

/* Why the window has no values, or NULL. */
static const char *read_window(struct gpm_recorder *recorder, double *values)
{
    struct nvml_gpm_query *query = &recorder->query;
    bool is_flat = true;

    query->version = NVML_GPM_VERSION;
    query->earlier = recorder->earlier;
    query->later = recorder->later;
    query->count = ARRAY_LEN(columns);
    for (size_t i = 0; i < ARRAY_LEN(columns); i++)
        query->metrics[i] = (struct nvml_gpm_metric){.id = field_by_id(columns[i].field_id)->gpm_id,
                                                     .result = NVML_UNKNOWN};
    if (NVML(nvmlGpmMetricsGet, (query)) != NVML_OK)
        return GAP_ERROR;
    for (size_t i = 0; i < ARRAY_LEN(columns); i++) {
        const struct field *field = field_by_id(columns[i].field_id);
        values[i] = query->metrics[i].value * (field->scale != 0 ? field->scale : 1);
        if (query->metrics[i].result != NVML_OK)
            values[i] = NAN;
        else if (!value_fit(&values[i], field->limit, OVERSHOOT * field->limit))
            return GAP_IMPOSSIBLE;
        is_flat &= !(values[i] > 0);
    }
    return is_flat ? GAP_FROZEN : NULL; /* even an idle GPU has PCIe traffic */
}

static int64_t step(void *context)
{
    struct gpm_recorder *recorder = context;
    double values[ARRAY_LEN(columns)];
    struct reason why;

    if (clock_now_ns() < recorder->taken_ns + WINDOW_NS)
        return recorder->taken_ns + WINDOW_NS;
    bool has_later = NVML(nvmlGpmSampleGet, (recorder->device, recorder->later)) == NVML_OK;
    int64_t now_ns = clock_now_ns(), origin_ns = recorder->target->origin_ns;
    struct capture_entry entry = {recorder->taken_ns - origin_ns, now_ns - origin_ns, NULL, values};
    entry.gap = !has_later || !recorder->has_earlier               ? GAP_ERROR
                : now_ns - recorder->taken_ns >= LONGEST_WINDOW_NS ? GAP_HOLE
                                                                   : read_window(recorder, values);

    struct nvml_gpm_sample *spent = recorder->earlier;
    recorder->earlier = recorder->later;
    recorder->later = spent;
    recorder->has_earlier = has_later;
    recorder->taken_ns = now_ns;
    return capture_add(recorder->target->writer, recorder->position, &entry, &why) == STATUS_OK
               ? now_ns + WINDOW_NS
               : NEVER;
}

static enum status take_first(struct gpm_recorder *recorder, struct reason *why)
{
    struct nvml_gpm_support support = {.version = NVML_GPM_VERSION};

    if (nvml_check(NVML(nvmlGpmQueryDeviceSupport, (recorder->device, &support)), why) != STATUS_OK)
        return why->status;
    if (!support.supported)
        return reason_set_cause(why, CAUSE_NO_GPM, "this GPU has no GPM");
    if (nvml_check(NVML(nvmlGpmSampleAlloc, (&recorder->earlier)), why) != STATUS_OK ||
        nvml_check(NVML(nvmlGpmSampleAlloc, (&recorder->later)), why) != STATUS_OK ||
        nvml_check(NVML(nvmlGpmSampleGet, (recorder->device, recorder->earlier)), why) != STATUS_OK)
        return why->status;
    recorder->taken_ns = clock_now_ns();
    recorder->has_earlier = true;
    return STATUS_OK;
}

struct gpm_recorder *gpm_recorder_start(struct nvml_device *device,
                                        const struct recording_target *target,
                                        struct capture_header *header, struct reason *why)
{
    struct gpm_recorder *recorder = xcalloc(1, sizeof(*recorder));

    recorder->device = device;
    recorder->target = target;
    if (take_first(recorder, why) != STATUS_OK) {
        gpm_recorder_stop(recorder);
        return NULL;
    }
    TEXT_COPY(header->source, SAMPLES_GPM);
    header->period_ns = WINDOW_NS;
    header->metric_count = ARRAY_LEN(columns);
    for (size_t i = 0; i < ARRAY_LEN(columns); i++) {
        TEXT_COPY(header->metrics[i].name, columns[i].role);
        TEXT_COPY(header->metrics[i].role, columns[i].role);
        TEXT_COPY(header->metrics[i].unit, columns[i].unit);
    }
    recorder->position = capture_add_gpu(target->writer, header);
    recorder->stepper = (struct stepper){.step = step, .context = recorder};
    stepper_start(&recorder->stepper, why); /* without a thread there are simply no samples */
    return recorder;
}

void gpm_recorder_stop(struct gpm_recorder *recorder)
{
    if (recorder == NULL)
        return;
    stepper_stop(&recorder->stepper);
    if (recorder->earlier != NULL)
        NVML(nvmlGpmSampleFree, (recorder->earlier));
    if (recorder->later != NULL)
        NVML(nvmlGpmSampleFree, (recorder->later));
    free(recorder);
}
