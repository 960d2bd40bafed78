/*
 * Usage: nvml_floor INTERVAL_MS [device]
 * The driver calls that the default fields need on GPU 0, and nothing else. Fields that come from
 * one call share it. With "device" the profiling fields are left out.
 */
#include "floor.h"
#include "sources/nvidia/abi/nvml_abi.h"

#include <stdbool.h>

enum {
    MEMORY_TEMPERATURE = 82,
    ENERGY = 83,
    CORRECTABLE_ROWS = 142,
    UNCORRECTABLE_ROWS = 143,
    REMAP_FAILURE = 145,
    GPM_TENSOR = 5,
};

static struct {
#define X(symbol, ...) int (*symbol)(__VA_ARGS__);
    NVML_FUNCTIONS(X)
#undef X
} nvml;

#define CALL(symbol, ...) check(#symbol, nvml.symbol(__VA_ARGS__))

static void check(const char *symbol, int result)
{
    if (result != NVML_OK && result != NVML_NOT_SUPPORTED && result != NVML_TIMEOUT)
        fail(symbol, result);
}

static void read_device_fields(struct nvml_device *gpu)
{
    struct nvml_field_value values[] = {
        {.id = MEMORY_TEMPERATURE},
        {.id = ENERGY},
        {.id = CORRECTABLE_ROWS},
        {.id = UNCORRECTABLE_ROWS},
        {.id = REMAP_FAILURE},
        {.id = NVML_VALUE_LINK_SENT, .scope = UINT32_MAX},
        {.id = NVML_VALUE_LINK_RECEIVED, .scope = UINT32_MAX},
    };
    struct nvml_memory_v2 memory = {.version = NVML_MEMORY_V2_VERSION};
    struct nvml_utilization utilization;
    struct nvml_grid_features licenses;
    unsigned number, period;

    CALL(nvmlDeviceGetClockInfo, gpu, NVML_CLOCK_OF_SM, &number);
    CALL(nvmlDeviceGetClockInfo, gpu, NVML_CLOCK_OF_MEMORY, &number);
    CALL(nvmlDeviceGetTemperature, gpu, 0, &number);
    CALL(nvmlDeviceGetPowerUsage, gpu, &number);
    CALL(nvmlDeviceGetPcieReplayCounter, gpu, &number);
    CALL(nvmlDeviceGetUtilizationRates, gpu, &utilization);
    CALL(nvmlDeviceGetEncoderUtilization, gpu, &number, &period);
    CALL(nvmlDeviceGetDecoderUtilization, gpu, &number, &period);
    CALL(nvmlDeviceGetMemoryInfo_v2, gpu, &memory);
    CALL(nvmlDeviceGetGridLicensableFeatures_v4, gpu, &licenses);
    CALL(nvmlDeviceGetFieldValues, gpu, (int)(sizeof(values) / sizeof(values[0])), values);
}

static void read_profiling_fields(struct nvml_device *gpu)
{
    static struct nvml_gpm_query query = {.version = NVML_GPM_VERSION,
                                          .count = 5,
                                          .metrics = {{.id = NVML_GPM_GRAPHICS},
                                                      {.id = GPM_TENSOR},
                                                      {.id = NVML_GPM_DRAM},
                                                      {.id = NVML_GPM_PCIE_TX},
                                                      {.id = NVML_GPM_PCIE_RX}}};
    struct nvml_gpm_sample *spent = query.earlier;

    if (spent == NULL)
        CALL(nvmlGpmSampleAlloc, &spent);
    query.earlier = query.later;
    query.later = spent;
    CALL(nvmlGpmSampleGet, gpu, query.later);
    if (query.earlier != NULL)
        CALL(nvmlGpmMetricsGet, &query);
}

int main(int count, char **arguments)
{
    int64_t interval_ms = count > 1 ? strtol(arguments[1], NULL, 10) : 0;
    struct nvml_event_set *events;
    struct nvml_device *gpu;
    struct nvml_event event;

    if (interval_ms <= 0)
        fail("usage: nvml_floor INTERVAL_MS [device]", 0);
    void *library = open_library("libnvidia-ml.so.1");
#define X(symbol, ...) bind_symbol(library, #symbol, &nvml.symbol);
    NVML_FUNCTIONS(X)
#undef X
    check("nvmlInit_v2", nvml.nvmlInit_v2());
    CALL(nvmlDeviceGetHandleByIndex_v2, 0, &gpu);
    read_device_fields(gpu);
    say_ready();
    CALL(nvmlEventSetCreate, &events);
    CALL(nvmlDeviceRegisterEvents, gpu, NVML_EVENT_XID, events);
    for (int64_t due_ms = now_ms() + interval_ms;; due_ms += interval_ms) {
        if (count < 3)
            read_profiling_fields(gpu);
        sleep_until_ms(due_ms);
        CALL(nvmlEventSetWait_v2, events, &event, 0);
        read_device_fields(gpu);
    }
}
