#include "sources/nvidia/nvml/device_fields_calls.h"

#include "base/clock.h"
#include "base/text.h"
#include "sources/nvidia/nvml/device_questions.h"

const struct reason driver_too_old =
    FIXED_REASON(STATUS_UNSUPPORTED, LAYER_DRIVER, "this driver is too old to report the field");

#define SYSTEM_TEXT_CALL(function, symbol)                                \
    static int function(struct question in, struct device_answer *answer) \
    {                                                                     \
        (void)in;                                                         \
        return NVML(symbol, (answer->texts[0], VALUE_TEXT_SIZE));         \
    }

SYSTEM_TEXT_CALL(driver_version, nvmlSystemGetDriverVersion)
SYSTEM_TEXT_CALL(library_version, nvmlSystemGetNVMLVersion)

#define TEXT_CALL(function, symbol, ...)                                       \
    static int function(struct question in, struct device_answer *answer)      \
    {                                                                          \
        return NVML(symbol, (__VA_ARGS__, answer->texts[0], VALUE_TEXT_SIZE)); \
    }

TEXT_CALL(product_name, nvmlDeviceGetName, in.device)
TEXT_CALL(uuid, nvmlDeviceGetUUID, in.device)
TEXT_CALL(serial, nvmlDeviceGetSerial, in.device)
TEXT_CALL(inforom, nvmlDeviceGetInforomVersion, in.device, in.argument)
TEXT_CALL(inforom_image, nvmlDeviceGetInforomImageVersion, in.device)
TEXT_CALL(vbios, nvmlDeviceGetVbiosVersion, in.device)

/* For a function whose results are one or two unsigned numbers, written to `out`. */
#define NUMBER_CALL(function, symbol, ...)                                \
    static int function(struct question in, struct device_answer *answer) \
    {                                                                     \
        unsigned out[2] = {0};                                            \
        int result = NVML(symbol, (in.device, __VA_ARGS__));              \
        answer->parts[0] = out[0];                                        \
        answer->parts[1] = out[1];                                        \
        return result;                                                    \
    }

NUMBER_CALL(clock_rate, nvmlDeviceGetClockInfo, in.argument, out)
NUMBER_CALL(old_temperature, nvmlDeviceGetTemperature, in.argument, out)
NUMBER_CALL(power, nvmlDeviceGetPowerUsage, out)
NUMBER_CALL(power_limit, nvmlDeviceGetEnforcedPowerLimit, out)
NUMBER_CALL(pcie_replays, nvmlDeviceGetPcieReplayCounter, out)
NUMBER_CALL(encoder, nvmlDeviceGetEncoderUtilization, out, out + 1)
NUMBER_CALL(decoder, nvmlDeviceGetDecoderUtilization, out, out + 1)
NUMBER_CALL(nvml_index, nvmlDeviceGetIndex, out)
NUMBER_CALL(minor_number, nvmlDeviceGetMinorNumber, out)
NUMBER_CALL(persistence, nvmlDeviceGetPersistenceMode, out)
NUMBER_CALL(inforom_checksum, nvmlDeviceGetInforomConfigurationChecksum, out)
NUMBER_CALL(virtual_mode, nvmlDeviceGetVirtualizationMode, out)
NUMBER_CALL(application_clock, nvmlDeviceGetApplicationsClock, in.argument, out)
NUMBER_CALL(max_clock, nvmlDeviceGetMaxClockInfo, in.argument, out)
NUMBER_CALL(auto_boost, nvmlDeviceGetAutoBoostedClocksEnabled, out, out + 1)
NUMBER_CALL(fan, nvmlDeviceGetFanSpeed, out)
NUMBER_CALL(power_setting, nvmlDeviceGetPowerManagementLimit, out)
NUMBER_CALL(power_range, nvmlDeviceGetPowerManagementLimitConstraints, out, out + 1)
NUMBER_CALL(power_default, nvmlDeviceGetPowerManagementDefaultLimit, out)
NUMBER_CALL(pcie_max_generation, nvmlDeviceGetMaxPcieLinkGeneration, out)
NUMBER_CALL(pcie_max_width, nvmlDeviceGetMaxPcieLinkWidth, out)
NUMBER_CALL(pcie_generation, nvmlDeviceGetCurrPcieLinkGeneration, out)
NUMBER_CALL(pcie_width, nvmlDeviceGetCurrPcieLinkWidth, out)

/* The older call comes first, since every driver so far has it. NVIDIA has deprecated it. */
static int temperature(struct question in, struct device_answer *answer)
{
    struct nvml_temperature reading = {.version = NVML_TEMPERATURE_VERSION, .sensor = in.argument};
    int result = old_temperature(in, answer);

    if (result != NVML_FUNCTION_NOT_FOUND && result != NVML_DEPRECATED)
        return result;
    result = NVML(nvmlDeviceGetTemperatureV, (in.device, &reading));
    answer->parts[0] = (uint64_t)(int64_t)reading.celsius;
    answer->is_signed = true;
    return result;
}

static int temperature_limit(struct question in, struct device_answer *answer)
{
    unsigned celsius = 0;
    int result = NVML(nvmlDeviceGetTemperatureThreshold, (in.device, in.argument, &celsius));

    answer->parts[0] = celsius;
    return invalid_is_unsupported(result, answer);
}

static int temperature_margin(struct question in, struct device_answer *answer)
{
    struct nvml_margin margin = {.version = NVML_MARGIN_VERSION};
    int result = NVML(nvmlDeviceGetMarginTemperature, (in.device, &margin));

    answer->parts[0] = (uint64_t)(int64_t)margin.celsius;
    answer->is_signed = true;
    return result;
}

static int clock_events(struct question in, struct device_answer *answer)
{
    int result = NVML(nvmlDeviceGetCurrentClocksEventReasons, (in.device, answer->parts));

    if (result != NVML_FUNCTION_NOT_FOUND)
        return result;
    return NVML(nvmlDeviceGetCurrentClocksThrottleReasons, (in.device, answer->parts));
}

static int performance_state(struct question in, struct device_answer *answer)
{
    static const struct reason unknown = FIXED_REASON(
        STATUS_PENDING, LAYER_DRIVER, "the driver does not know the performance state");
    unsigned state = 0;
    int result = NVML(nvmlDeviceGetPerformanceState, (in.device, &state));

    answer->parts[0] = state;
    if (state == NVML_PERFORMANCE_UNKNOWN)
        answer->missing[0] = &unknown;
    return result;
}

static int utilization(struct question in, struct device_answer *answer)
{
    struct nvml_utilization rates = {0};
    int result = NVML(nvmlDeviceGetUtilizationRates, (in.device, &rates));

    answer->parts[0] = rates.gpu;
    answer->parts[1] = rates.memory;
    return result;
}

#define MOMENT 0
#define HOUR (3600 * SECOND)
#define FIXED NEVER

static const struct {
    ask_function *ask;
    int64_t lifetime_ns;
} functions[CALL_COUNT] = {
    [CALL_DRIVER_VERSION] = {driver_version, FIXED},
    [CALL_NVML_VERSION] = {library_version, FIXED},
    [CALL_BRAND] = {ask_brand, FIXED},
    [CALL_SERIAL] = {serial, FIXED},
    [CALL_INFOROM] = {inforom, FIXED},
    [CALL_INFOROM_IMAGE] = {inforom_image, FIXED},
    [CALL_VBIOS] = {vbios, FIXED},
    [CALL_CLOCK] = {clock_rate, MOMENT},
    [CALL_CLOCK_EVENTS] = {clock_events, MOMENT},
    [CALL_TEMPERATURE] = {temperature, MOMENT},
    [CALL_POWER] = {power, MOMENT},
    [CALL_POWER_LIMIT] = {power_limit, MOMENT},
    [CALL_PCIE_REPLAYS] = {pcie_replays, MOMENT},
    [CALL_UTILIZATION] = {utilization, MOMENT},
    [CALL_ENCODER] = {encoder, MOMENT},
    [CALL_DECODER] = {decoder, MOMENT},
    [CALL_MEMORY] = {ask_memory, MOMENT},
    [CALL_RETIRED_PAGES] = {ask_retired_pages, MOMENT},
    [CALL_VGPU_LICENSE] = {ask_vgpu_license, MOMENT},
    [CALL_PROCESS_NAME] = {ask_process_name, FIXED},
    [CALL_GPU_COUNT] = {ask_gpu_count, MOMENT},
    [CALL_CUDA_VERSION] = {ask_cuda_version, FIXED},
    [CALL_NAME] = {product_name, FIXED},
    [CALL_INDEX] = {nvml_index, FIXED},
    [CALL_UUID] = {uuid, FIXED},
    [CALL_VISIBLE_NAME] = {ask_visible_name, MOMENT},
    [CALL_MINOR_NUMBER] = {minor_number, FIXED},
    [CALL_PCI] = {ask_pci, FIXED},
    [CALL_COMPUTE_CAPABILITY] = {ask_compute_capability, FIXED},
    [CALL_COMPUTE_MODE] = {ask_compute_mode, MOMENT},
    [CALL_PERSISTENCE] = {persistence, MOMENT},
    [CALL_MIG_MODE] = {ask_mig_mode, MOMENT},
    [CALL_MIG_CAPACITY] = {ask_mig_capacity, MOMENT},
    [CALL_CPU_AFFINITY] = {ask_cpu_affinity, FIXED},
    [CALL_MEMORY_AFFINITY] = {ask_memory_affinity, FIXED},
    [CALL_CONFIDENTIAL] = {ask_confidential, FIXED},
    [CALL_INFOROM_CHECKSUM] = {inforom_checksum, HOUR},
    [CALL_INFOROM_VALID] = {ask_inforom_valid, HOUR},
    [CALL_GPM_SUPPORT] = {ask_gpm_support, FIXED},
    [CALL_VIRTUAL_MODE] = {virtual_mode, FIXED},
    [CALL_PLATFORM] = {ask_platform, FIXED},
    [CALL_APPLICATION_CLOCK] = {application_clock, MOMENT},
    [CALL_MAX_CLOCK] = {max_clock, FIXED},
    [CALL_AUTO_BOOST] = {auto_boost, MOMENT},
    [CALL_PERFORMANCE_STATE] = {performance_state, MOMENT},
    [CALL_FAN] = {fan, MOMENT},
    [CALL_TEMPERATURE_LIMIT] = {temperature_limit, FIXED},
    [CALL_TEMPERATURE_MARGIN] = {temperature_margin, MOMENT},
    [CALL_POWER_SETTING] = {power_setting, MOMENT},
    [CALL_POWER_RANGE] = {power_range, FIXED},
    [CALL_POWER_DEFAULT] = {power_default, FIXED},
    [CALL_PCIE_MAX_GENERATION] = {pcie_max_generation, FIXED},
    [CALL_PCIE_MAX_WIDTH] = {pcie_max_width, FIXED},
    [CALL_PCIE_GENERATION] = {pcie_generation, MOMENT},
    [CALL_PCIE_WIDTH] = {pcie_width, MOMENT},
    [CALL_BAR1] = {ask_bar1, MOMENT},
    [CALL_ECC_ERRORS] = {ask_ecc_errors, MOMENT},
    [CALL_SRAM_STATUS] = {ask_sram_status, MOMENT},
    [CALL_SPARE_ROWS] = {ask_spare_rows, MOMENT},
    [CALL_UNREPAIRABLE] = {ask_unrepairable, MOMENT},
    [CALL_FABRIC] = {ask_fabric, MOMENT},
    [CALL_LINKS_UP] = {ask_links_up, MOMENT},
    [CALL_LINK_ERRORS] = {ask_link_errors, MOMENT},
};

void device_call(struct nvml_device *device, struct nvml_recipe recipe, int64_t give_up_ns,
                 struct device_answer *answer)
{
    *answer = (struct device_answer){.why.status = STATUS_OK};
    int result = functions[recipe.call].ask(
        (struct question){device, recipe.argument, recipe.part, give_up_ns}, answer);

    /* A function may have given a better reason than the result does. */
    if (answer->why.status == STATUS_OK)
        nvml_check(result, &answer->why);
    for (size_t i = 0; i < ANSWER_TEXTS; i++) {
        answer->texts[i][VALUE_TEXT_SIZE - 1] = '\0';
        text_make_printable(answer->texts[i]);
    }
}

int64_t device_call_lifetime_ns(enum nvml_call call)
{
    return functions[call].lifetime_ns;
}
