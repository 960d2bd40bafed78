#include "worker/device_fields_calls.h"

#include "base/text.h"

struct request {
    struct nvml_device *device;
    int argument;
};

/* Each returns NVML's result. */
typedef int call_function(struct request in, struct device_answer *answer);

#define TEXT_CALL(function, symbol, ...)                                 \
    static int function(struct request in, struct device_answer *answer) \
    {                                                                    \
        (void)in;                                                        \
        return NVML(symbol, (__VA_ARGS__, sizeof(answer->text)));        \
    }

TEXT_CALL(driver_version, nvmlSystemGetDriverVersion, answer->text)
TEXT_CALL(library_version, nvmlSystemGetNVMLVersion, answer->text)
TEXT_CALL(serial, nvmlDeviceGetSerial, in.device, answer->text)
TEXT_CALL(inforom, nvmlDeviceGetInforomVersion, in.device, in.argument, answer->text)
TEXT_CALL(inforom_image, nvmlDeviceGetInforomImageVersion, in.device, answer->text)
TEXT_CALL(vbios, nvmlDeviceGetVbiosVersion, in.device, answer->text)

/* For a function whose results are one or two unsigned numbers, written to `out`. */
#define NUMBER_CALL(function, symbol, ...)                               \
    static int function(struct request in, struct device_answer *answer) \
    {                                                                    \
        unsigned out[2] = {0};                                           \
        int result = NVML(symbol, (in.device, __VA_ARGS__));             \
        answer->parts[0] = out[0];                                       \
        answer->parts[1] = out[1];                                       \
        return result;                                                   \
    }

NUMBER_CALL(clock_rate, nvmlDeviceGetClockInfo, in.argument, out)
NUMBER_CALL(temperature, nvmlDeviceGetTemperature, in.argument, out)
NUMBER_CALL(power, nvmlDeviceGetPowerUsage, out)
NUMBER_CALL(power_limit, nvmlDeviceGetEnforcedPowerLimit, out)
NUMBER_CALL(pcie_replays, nvmlDeviceGetPcieReplayCounter, out)
NUMBER_CALL(encoder, nvmlDeviceGetEncoderUtilization, out, out + 1)
NUMBER_CALL(decoder, nvmlDeviceGetDecoderUtilization, out, out + 1)

static int brand(struct request in, struct device_answer *answer)
{
    static const char *const names[] = {
        "Unknown",
        "Quadro",
        "Tesla",
        "NVS",
        "Grid",
        "GeForce",
        "Titan",
        "NVIDIA Virtual Applications",
        "NVIDIA Virtual PC",
        "NVIDIA Virtual Compute Server",
        "NVIDIA RTX Virtual Workstation",
        "NVIDIA vGaming",
        "Quadro RTX",
        "NVIDIA RTX",
        "NVIDIA",
        "GeForce RTX",
        "Titan RTX",
    };
    int code = 0;
    int result = NVML(nvmlDeviceGetBrand, (in.device, &code));

    TEXT_COPY(answer->text, names[(unsigned)code < ARRAY_LEN(names) ? code : 0]);
    return result;
}

static int clock_events(struct request in, struct device_answer *answer)
{
    int result = NVML(nvmlDeviceGetCurrentClocksEventReasons, (in.device, answer->parts));

    if (result != NVML_FUNCTION_NOT_FOUND)
        return result;
    return NVML(nvmlDeviceGetCurrentClocksThrottleReasons, (in.device, answer->parts));
}

static int utilization(struct request in, struct device_answer *answer)
{
    struct nvml_utilization rates = {0};
    int result = NVML(nvmlDeviceGetUtilizationRates, (in.device, &rates));

    answer->parts[0] = rates.gpu;
    answer->parts[1] = rates.memory;
    return result;
}

static int memory(struct request in, struct device_answer *answer)
{
    struct nvml_memory_v2 info = {.version = NVML_MEMORY_V2_VERSION};
    int result = NVML(nvmlDeviceGetMemoryInfo_v2, (in.device, &info));

    if (result == NVML_FUNCTION_NOT_FOUND || result == NVML_ARGUMENT_VERSION_MISMATCH) {
        struct nvml_memory old = {0};
        result = NVML(nvmlDeviceGetMemoryInfo, (in.device, &old));
        info = (struct nvml_memory_v2){.total = old.total, .free = old.free, .used = old.used};
        answer->part_count = MEMORY_RESERVED;
    }
    answer->parts[MEMORY_TOTAL] = info.total;
    answer->parts[MEMORY_FREE] = info.free;
    answer->parts[MEMORY_USED] = info.used;
    answer->parts[MEMORY_RESERVED] = info.reserved;
    if (result == NVML_NOT_SUPPORTED || (result == NVML_OK && info.total == 0)) {
        reason_set(
            &answer->why, STATUS_UNSUPPORTED,
            "the driver reports no device memory: this GPU's memory is shared with the host");
        answer->why.code = result;
    }
    return result;
}

static int retired_pages(struct request in, struct device_answer *answer)
{
    uint64_t addresses[64];
    unsigned count = ARRAY_LEN(addresses);
    int result = NVML(nvmlDeviceGetRetiredPages, (in.device, in.argument, &count, addresses));

    /* The count is right even when the addresses do not fit. */
    answer->parts[0] = count;
    return result == NVML_INSUFFICIENT_SIZE && count > ARRAY_LEN(addresses) ? NVML_OK : result;
}

static int vgpu_license(struct request in, struct device_answer *answer)
{
    struct nvml_grid_features grid = {0};
    int result = NVML(nvmlDeviceGetGridLicensableFeatures_v4, (in.device, &grid));

    for (size_t i = 0; grid.supported && i < grid.count && i < ARRAY_LEN(grid.features); i++) {
        if (grid.features[i].code == NVML_GRID_FEATURE_VGPU && grid.features[i].state > 0)
            answer->parts[0] = 1;
    }
    return result;
}

static call_function *const functions[CALL_COUNT] = {
    [CALL_DRIVER_VERSION] = driver_version,
    [CALL_NVML_VERSION] = library_version,
    [CALL_BRAND] = brand,
    [CALL_SERIAL] = serial,
    [CALL_INFOROM] = inforom,
    [CALL_INFOROM_IMAGE] = inforom_image,
    [CALL_VBIOS] = vbios,
    [CALL_CLOCK] = clock_rate,
    [CALL_CLOCK_EVENTS] = clock_events,
    [CALL_TEMPERATURE] = temperature,
    [CALL_POWER] = power,
    [CALL_POWER_LIMIT] = power_limit,
    [CALL_PCIE_REPLAYS] = pcie_replays,
    [CALL_UTILIZATION] = utilization,
    [CALL_ENCODER] = encoder,
    [CALL_DECODER] = decoder,
    [CALL_MEMORY] = memory,
    [CALL_RETIRED_PAGES] = retired_pages,
    [CALL_VGPU_LICENSE] = vgpu_license,
};

void device_call(struct nvml_device *device, struct nvml_recipe recipe,
                 struct device_answer *answer)
{
    *answer = (struct device_answer){.why.status = STATUS_OK, .part_count = MEMORY_PARTS};
    int result = functions[recipe.call]((struct request){device, recipe.argument}, answer);

    /* A function may have given a better reason than the result does. */
    if (answer->why.status == STATUS_OK)
        nvml_check(result, &answer->why);
    answer->text[sizeof(answer->text) - 1] = '\0';
    text_make_printable(answer->text);
}
