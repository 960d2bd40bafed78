/* GPM: profiling metrics from the difference of two samples. */
#include "base/clock.h"
#include "nvml/entry.h"

#include <stdlib.h>

#define SHORTEST_WINDOW_NS (100 * MS)
#define PCIE_UNIT_BYTES 1024000.0

enum {
    FIRST_DECODER = 30,
    FIRST_JPEG = 40,
    VIDEO_ENGINES = 7,
    OPTICAL_FLOW = 50,
    FIRST_LINK = 62, /* receive, then transmit, for each link */
    LAST_KNOWN_ID = 163,
    MISMATCHED_PERCENT = 33,
};

struct nvml_gpm_sample {
    const struct gpu *gpu;
    unsigned birth; /* of the instance; 0 for a whole GPU */
    int64_t at_ns;
    struct quantities total;
};

static const struct {
    unsigned id;
    enum quantity quantity;
} percentages[] = {
    {NVML_GPM_GRAPHICS, Q_GRAPHICS},
    {NVML_GPM_SM, Q_SM},
    {3, Q_OCCUPANCY},
    {4, Q_INTEGER},
    {5, Q_TENSOR},
    {6, Q_DMMA},
    {7, Q_HMMA},
    {9, Q_IMMA},
    {NVML_GPM_DRAM, Q_DRAM},
    {11, Q_FP64},
    {12, Q_FP32},
    {13, Q_FP16},
};

int nvmlGpmQueryDeviceSupport(struct nvml_device *device, struct nvml_gpm_support *support)
{
    ENTER_DEVICE(device, support);
    if (support->version != NVML_GPM_VERSION)
        return NVML_ARGUMENT_VERSION_MISMATCH;
    support->supported = gpu_has(gpu_of(device), HAS_GPM);
    return NVML_OK;
}

int nvmlGpmSampleAlloc(struct nvml_gpm_sample **sample)
{
    ENTER(sample);
    *sample = xcalloc(1, sizeof(**sample));
    return NVML_OK;
}

int nvmlGpmSampleFree(struct nvml_gpm_sample *sample)
{
    ENTER(sample);
    free(sample);
    return NVML_OK;
}

int nvmlGpmSampleGet(struct nvml_device *device, struct nvml_gpm_sample *sample)
{
    ENTER_DEVICE(device, sample);
    if (!gpu_has(gpu_of(device), HAS_GPM))
        return NVML_NOT_SUPPORTED;
    sample->gpu = gpu_of(device);
    sample->birth = 0;
    sample->at_ns = clock_now_ns();
    sample->total = timeline_total(&sample->gpu->timeline, sample->at_ns);
    return NVML_OK;
}

int nvmlGpmMigSampleGet(struct nvml_device *device, unsigned id, struct nvml_gpm_sample *sample)
{
    ENTER_DEVICE(device, sample);
    const struct gpu *gpu = gpu_of(device);
    if (!gpu_has(gpu, HAS_GPM))
        return NVML_NOT_SUPPORTED;
    for (const struct instance *at = gpu->instances; at < gpu->instances + MIG_SLICES; at++) {
        unsigned birth = at->birth;
        if (birth == 0 || at->id != id)
            continue;
        *sample = (struct nvml_gpm_sample){gpu, birth, clock_now_ns(), {{0}}};
        sample->total = timeline_total(&at->timeline, sample->at_ns);
        return NVML_OK;
    }
    return NVML_INVALID_ARGUMENT;
}

static bool within(unsigned id, unsigned first, unsigned count)
{
    return id >= first && id < first + count;
}

static int evaluate(const struct gpu *gpu, const struct quantities *mean, unsigned id,
                    double *value)
{
    unsigned links = gpu_profile(gpu)->nvlinks;

    if (id == 0 || id > LAST_KNOWN_ID)
        return NVML_INVALID_ARGUMENT;
    for (size_t i = 0; i < ARRAY_LEN(percentages); i++) {
        if (percentages[i].id == id) {
            *value = 100 * mean->of[percentages[i].quantity];
            return NVML_OK;
        }
    }
    if (id == NVML_GPM_PCIE_TX || id == NVML_GPM_PCIE_RX) {
        *value = mean->of[id == NVML_GPM_PCIE_TX ? Q_PCIE_TX : Q_PCIE_RX] / PCIE_UNIT_BYTES;
    } else if (within(id, FIRST_DECODER, VIDEO_ENGINES) || within(id, FIRST_JPEG, VIDEO_ENGINES) ||
               id == OPTICAL_FLOW) {
        *value = 0;
    } else if (gpu_has(gpu, HAS_NVLINK) && within(id, NVML_GPM_NVLINK_RX, 2 + 2 * links)) {
        *value = mean->of[id % 2 ? Q_NVLINK_TX : Q_NVLINK_RX] / (double)MIB;
        if (id >= FIRST_LINK)
            *value /= links;
    } else {
        return NVML_NOT_SUPPORTED;
    }
    return NVML_OK;
}

int nvmlGpmMetricsGet(struct nvml_gpm_query *query)
{
    struct quantities mean = {0};

    ENTER(query);
    if (query->version != NVML_GPM_VERSION)
        return NVML_ARGUMENT_VERSION_MISMATCH;
    const struct nvml_gpm_sample *earlier = query->earlier;
    const struct nvml_gpm_sample *later = query->later;
    ENTER(earlier && later && earlier != later && earlier->gpu && earlier->gpu == later->gpu &&
          query->count > 0 && query->count <= NVML_GPM_CAPACITY);

    /* A short or reversed window succeeds, and reads zero. */
    if (later->at_ns - earlier->at_ns >= SHORTEST_WINDOW_NS)
        mean = quantities_mean(&earlier->total, &later->total, later->at_ns - earlier->at_ns);
    for (unsigned i = 0; i < query->count; i++) {
        struct nvml_gpm_metric *metric = &query->metrics[i];
        metric->value = 0x1p47; /* junk, which stays in a failed entry */
        bool is_link = metric->id == NVML_GPM_PCIE_TX || metric->id == NVML_GPM_PCIE_RX ||
                       metric->id >= NVML_GPM_NVLINK_RX;
        metric->result = later->birth != 0 && is_link
                             ? NVML_NOT_SUPPORTED
                             : evaluate(later->gpu, &mean, metric->id, &metric->value);
        /* Samples of an instance and of its successor give a plausible number that means nothing.
         */
        if (earlier->birth != later->birth && metric->result == NVML_OK)
            metric->value = MISMATCHED_PERCENT;
    }
    return NVML_OK;
}
