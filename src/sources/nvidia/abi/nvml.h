/* NVML, loaded at run time. */
#pragma once

#include "base/reason.h"
#include "sources/nvidia/abi/call.h"
#include "sources/nvidia/abi/nvml_abi.h"

struct nvml_table {
#define X(symbol, ...) int (*symbol)(__VA_ARGS__);
    NVML_FUNCTIONS(X)
#undef X
};
extern struct nvml_table nvml;

/* NVML(nvmlDeviceGetPowerUsage, (device, &milliwatts)). A missing symbol is a result too. */
#define NVML(symbol, arguments) \
    (call_enter(#symbol),       \
     call_leave(nvml.symbol != NULL ? nvml.symbol arguments : NVML_FUNCTION_NOT_FOUND))

/* Loads and initialises the library, which opens every GPU: told not to, it finds none at all. */
enum status nvml_start(struct reason *why);

/* STATUS_OK, or the meaning of what this thread's last NVML call returned. */
enum status nvml_check(int result, struct reason *why);
