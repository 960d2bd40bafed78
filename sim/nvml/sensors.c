/* The readings that follow the load. */
#include "base/clock.h"
#include "nvml/entry.h"

#include <limits.h>
#include <math.h>

#define UTILIZATION_WINDOW_NS (500 * MS)

enum {
    CLOCK_OF_MEMORY = 2,
    CLOCK_KINDS = 4,
    CLOCK_EVENT_IDLE = 1,
    CODEC_PERIOD_US = 167000,
};

static double level(const struct nvml_device *device, enum quantity quantity)
{
    const struct instance *instance = instance_of(device);

    return timeline_level(instance ? &instance->timeline : &gpu_of(device)->timeline,
                          clock_now_ns())
        .of[quantity];
}

static struct quantities recent_mean(const struct nvml_device *device)
{
    int64_t now_ns = clock_now_ns();

    return timeline_mean(&gpu_of(device)->timeline, now_ns - UTILIZATION_WINDOW_NS, now_ns);
}

static bool is_idle(const struct nvml_device *device)
{
    return recent_mean(device).of[Q_UTIL] < 0.5;
}

int nvmlDeviceGetClockInfo(struct nvml_device *device, int kind, unsigned *mhz)
{
    ENTER_DEVICE(device, mhz && kind >= 0 && kind < CLOCK_KINDS);
    const struct profile *profile = profile_of(device);
    if (kind == CLOCK_OF_MEMORY)
        *mhz = profile->memory_mhz;
    else
        *mhz = is_idle(device)
                   ? profile->idle_sm_mhz
                   : (unsigned)lround(profile->sm_mhz * (1 - level(device, Q_CLOCK_LOST)));
    return NVML_OK;
}

static uint64_t clock_events(const struct nvml_device *device)
{
    uint64_t events = (uint64_t)level(device, Q_CLOCK_EVENTS);

    return events == 0 && is_idle(device) ? CLOCK_EVENT_IDLE : events;
}

int nvmlDeviceGetCurrentClocksEventReasons(struct nvml_device *device, uint64_t *reasons)
{
    ENTER_DEVICE(device, reasons);
    *reasons = clock_events(device);
    return NVML_OK;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(struct nvml_device *device, uint64_t *reasons)
{
    ENTER_DEVICE(device, reasons);
    *reasons = clock_events(device);
    return NVML_OK;
}

int nvmlDeviceGetTemperature(struct nvml_device *device, int sensor, unsigned *celsius)
{
    ENTER_DEVICE(device, celsius && sensor == 0);
    *celsius = (unsigned)lround(level(device, Q_TEMPERATURE_C));
    return NVML_OK;
}

int nvmlDeviceGetTemperatureV(struct nvml_device *device, struct nvml_temperature *reading)
{
    ENTER_DEVICE(device, reading && reading->sensor == 0);
    if (reading->version != NVML_TEMPERATURE_VERSION)
        return NVML_ARGUMENT_VERSION_MISMATCH;
    reading->celsius = (int)lround(level(device, Q_TEMPERATURE_C));
    return NVML_OK;
}

int nvmlDeviceGetPowerUsage(struct nvml_device *device, unsigned *milliwatts)
{
    ENTER_DEVICE(device, milliwatts);
    *milliwatts = (unsigned)lround(level(device, Q_POWER_W) * 1000);
    return NVML_OK;
}

/* As on an H100, 119 samples that are 20 ms apart. Here they all have the present level. */
int nvmlDeviceGetSamples(struct nvml_device *device, int kind, uint64_t since_us, int *type,
                         unsigned *count, struct nvml_sample *samples)
{
    ENTER_DEVICE(device, type && count && (*count > 0 || samples == NULL));
    uint64_t now_us = (uint64_t)clock_wall_ns() / 1000;
    unsigned capacity = samples != NULL ? *count : UINT_MAX;

    *type = NVML_AS_UINT;
    *count = 0;
    for (uint64_t left = 119; kind == NVML_SAMPLES_OF_POWER && left-- > 0 && *count < capacity;) {
        struct nvml_sample sample = {.time_us = now_us - left * 20000};
        sample.value.as_uint = (unsigned)lround(level(device, Q_POWER_W) * 1000);
        if (sample.time_us > since_us && samples != NULL)
            samples[*count] = sample;
        *count += sample.time_us > since_us;
    }
    return *count > 0 ? NVML_OK : NVML_NOT_FOUND;
}

int nvmlDeviceGetEnforcedPowerLimit(struct nvml_device *device, unsigned *milliwatts)
{
    ENTER_DEVICE(device, milliwatts);
    *milliwatts = (unsigned)lround(gpu_of(device)->power_limit_w * 1000);
    return NVML_OK;
}

int nvmlDeviceGetUtilizationRates(struct nvml_device *device, struct nvml_utilization *rates)
{
    ENTER_DEVICE(device, rates);
    struct quantities mean = recent_mean(device);
    rates->gpu = (unsigned)lround(mean.of[Q_UTIL]);
    rates->memory = (unsigned)lround(mean.of[Q_DRAM] * 100);
    return NVML_OK;
}

/* No load uses the video engines. */
int nvmlDeviceGetEncoderUtilization(struct nvml_device *device, unsigned *percent,
                                    unsigned *period_us)
{
    ENTER_DEVICE(device, percent && period_us);
    *percent = 0;
    *period_us = CODEC_PERIOD_US;
    return NVML_OK;
}

int nvmlDeviceGetDecoderUtilization(struct nvml_device *device, unsigned *percent,
                                    unsigned *period_us)
{
    ENTER_DEVICE(device, percent && period_us);
    *percent = 0;
    *period_us = CODEC_PERIOD_US;
    return NVML_OK;
}

static struct nvml_memory_v2 memory_now(const struct nvml_device *device)
{
    struct nvml_memory_v2 memory = {
        .version = NVML_MEMORY_V2_VERSION,
        .total = (uint64_t)profile_of(device)->memory_mib * MIB,
        .reserved = (uint64_t)profile_of(device)->reserved_mib * MIB,
        .used = (uint64_t)(level(device, Q_MEMORY_USED_MIB) * (double)MIB),
    };
    const struct instance *instance = instance_of(device);

    if (instance != NULL) {
        memory.total = (uint64_t)instance->memory_mib * MIB;
        memory.reserved = 0;
    }
    memory.free = memory.total - memory.reserved - memory.used;
    return memory;
}

int nvmlDeviceGetMemoryInfo(struct nvml_device *device, struct nvml_memory *out)
{
    ENTER_DEVICE(device, out);
    struct nvml_memory_v2 memory = memory_now(device);
    *out = (struct nvml_memory){memory.total, memory.free, memory.used + memory.reserved};
    return NVML_OK;
}

int nvmlDeviceGetMemoryInfo_v2(struct nvml_device *device, struct nvml_memory_v2 *out)
{
    ENTER_DEVICE(device, out);
    if (out->version != NVML_MEMORY_V2_VERSION)
        return NVML_ARGUMENT_VERSION_MISMATCH;
    *out = memory_now(device);
    return NVML_OK;
}
