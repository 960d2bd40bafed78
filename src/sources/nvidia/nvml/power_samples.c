#include "sources/nvidia/nvml/power_samples.h"

#include "base/clock.h"
#include "model/fields/range.h"

enum {
    CAPACITY = 1024, /* the driver's ring has about 120 */
    OLDEST_US = 60000000,
};

void power_samples_read(struct nvml_device *device, struct power_samples *out)
{
    struct nvml_sample *samples = xcalloc(CAPACITY, sizeof(*samples));
    unsigned count = CAPACITY;
    int type = -1;

    if (NVML(nvmlDeviceGetSamples, (device, NVML_SAMPLES_OF_POWER, 0, &type, &count, samples)) !=
            NVML_OK ||
        type != NVML_AS_UINT || count > CAPACITY)
        count = 0;
    uint64_t now_us = (uint64_t)clock_wall_ns() / 1000;
    for (unsigned i = count > MAX_POWER_SAMPLES ? count - MAX_POWER_SAMPLES : 0; i < count; i++) {
        uint64_t age_us = now_us - samples[i].time_us;
        if (age_us <= OLDEST_US &&
            field_can_have(field_by_id(FIELD_POWER), samples[i].value.as_uint / 1e3))
            out->items[out->count++] =
                (struct power_sample){(uint32_t)age_us, samples[i].value.as_uint};
    }
    free(samples);
}
