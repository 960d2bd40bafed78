/* DCGM's error codes. DCGM fixes all else by the code. */
#pragma once

#include "base/util.h"

#define DCGM_ERROR_PREFIX "DCGM_FR_"

/* The numbers of both are DCGM's. */
enum error_severity {
    ERROR_NONE,
    ERROR_MONITOR,
    ERROR_ISOLATE,
    ERROR_UNKNOWN,
    ERROR_TRIAGE,
    ERROR_CONFIG,
    ERROR_RESET,
};

enum error_category {
    CATEGORY_NONE,
    CATEGORY_PERF_THRESHOLD,
    CATEGORY_PERF_VIOLATION,
    CATEGORY_SOFTWARE_CONFIG,
    CATEGORY_SOFTWARE_LIBRARY,
    CATEGORY_SOFTWARE_XID,
    CATEGORY_SOFTWARE_CUDA,
    CATEGORY_SOFTWARE_EUD,
    CATEGORY_SOFTWARE_OTHER,
    CATEGORY_HARDWARE_THERMAL,
    CATEGORY_HARDWARE_MEMORY,
    CATEGORY_HARDWARE_NVLINK,
    CATEGORY_HARDWARE_NVSWITCH,
    CATEGORY_HARDWARE_PCIE,
    CATEGORY_HARDWARE_POWER,
    CATEGORY_HARDWARE_OTHER,
    CATEGORY_INTERNAL_OTHER,
};

struct dcgm_error {
    unsigned id;
    const char *code;
    enum error_severity severity;
    enum error_category category;
};

/* Any other code or id is DCGM_FR_UNKNOWN. */
const struct dcgm_error *dcgm_error_of_code(const char *code);
const struct dcgm_error *dcgm_error_of_id(unsigned id);

const char *error_severity_name(enum error_severity severity);
const char *error_category_name(enum error_category category);
