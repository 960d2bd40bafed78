/* The CUDA driver, loaded at run time. */
#pragma once

#include "base/reason.h"
#include "sources/nvidia/abi/call.h"
#include "sources/nvidia/abi/cuda_abi.h"

struct cuda_table {
#define X(symbol, ...) int (*symbol)(__VA_ARGS__);
    CUDA_FUNCTIONS(X)
    CUDA_WORK_FUNCTIONS(X)
#undef X
};
extern struct cuda_table cuda;

/* CUDA(cuDeviceGetCount, (&count)). A missing symbol is a result too. */
#define CUDA(symbol, arguments) \
    (call_enter(#symbol), call_leave(cuda.symbol != NULL ? cuda.symbol arguments : CUDA_NOT_FOUND))

/* Loads the driver; cuInit comes next. *version is the newest CUDA it runs: 13000 for 13.0. */
enum status cuda_load(int *version, struct reason *why);

enum status cuda_check(int result, struct reason *why);

/* CUDA's number for the GPU that NVML calls `uuid`; the two orders can differ. */
enum status cuda_find_device(const char *uuid, int *ordinal, struct reason *why);

/* Makes the device's primary context this thread's. */
enum status cuda_enter_device(int device, struct cuda_context **context, struct reason *why);

/* The UUID as NVML writes it. */
enum {
    CUDA_UUID_TEXT_SIZE = 41
};
enum status cuda_device_uuid(int ordinal, char uuid[CUDA_UUID_TEXT_SIZE], struct reason *why);
