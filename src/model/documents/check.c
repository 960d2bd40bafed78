#include "model/documents/check.h"

const char *check_verdict_name(enum check_verdict verdict)
{
    static const char *const names[CHECK_VERDICT_COUNT] = {[CHECK_NOT_APPLICABLE] =
                                                               "not_applicable",
                                                           [CHECK_NOTE] = "note",
                                                           [CHECK_PASS] = "pass",
                                                           [CHECK_WARN] = "warn",
                                                           [CHECK_NOT_RUN] = "not_run",
                                                           [CHECK_FAIL] = "fail"};

    return names[verdict];
}

const char *check_quantity_name(enum check_quantity quantity)
{
    static const char *const names[CHECK_QUANTITY_COUNT] = {
        [MEASURED_MEMORY_TESTED] = "tested_bytes",
        [MEASURED_MEMORY_BANDWIDTH] = "memory_bytes_per_second",
        [MEASURED_SMS] = "sms",
        [MEASURED_RATE] = "operations_per_second",
        [MEASURED_PCIE_WIDTH] = "pcie_lanes",
        [MEASURED_PCIE_GENERATION] = "pcie_generation",
        [MEASURED_COPY_IN] = "in_bytes_per_second",
        [MEASURED_COPY_OUT] = "out_bytes_per_second",
        [MEASURED_REPLAYS] = "pcie_replays",
        [MEASURED_NVLINKS_UP] = "nvlinks_up",
        [MEASURED_POWER] = "power_watts",
        [MEASURED_PEAK_POWER] = "peak_power_watts",
        [MEASURED_SM_CLOCK] = "sm_clock_hertz",
        [MEASURED_TEMPERATURE] = "temperature_celsius",
        [MEASURED_MEMORY_TEMPERATURE] = "memory_temperature_celsius"};

    return names[quantity];
}

struct check_result *check_find_result(const struct check_gpu *gpu, enum check_test test)
{
    FOR_EACH(result, gpu->tests) {
        if (result->test == test)
            return result;
    }
    return NULL;
}

struct check_measure *check_find_measure(const struct check_result *result,
                                         enum check_quantity quantity)
{
    FOR_EACH(measure, result->measures) {
        if (measure->quantity == quantity)
            return measure;
    }
    return NULL;
}
