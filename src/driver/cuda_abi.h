/* The part of the CUDA driver's binary interface that we use. */
#pragma once

enum cuda_result {
    CUDA_OK = 0,
    CUDA_INVALID_VALUE = 1,
    CUDA_NOT_INITIALIZED = 3,
    CUDA_STUB_LIBRARY = 34,
    CUDA_NO_DEVICE = 100,
    CUDA_INVALID_DEVICE = 101,
    CUDA_NOT_FOUND = 500,
    CUDA_NOT_PERMITTED = 800,
    CUDA_SYSTEM_DRIVER_MISMATCH = 803,
    CUDA_UNKNOWN = 999,
};

struct cuda_uuid {
    unsigned char bytes[16];
};

/* X(symbol, parameter types...). Every function returns an enum cuda_result as an int. */
#define CUDA_FUNCTIONS(X)        \
    X(cuInit, unsigned)          \
    X(cuDriverGetVersion, int *) \
    X(cuDeviceGetCount, int *)   \
    X(cuDeviceGet, int *, int)   \
    X(cuDeviceGetUuid, struct cuda_uuid *, int)
