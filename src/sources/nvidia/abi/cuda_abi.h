/* The part of the CUDA driver's binary interface that we use. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum cuda_result {
    CUDA_OK = 0,
    CUDA_INVALID_VALUE = 1,
    CUDA_OUT_OF_MEMORY = 2,
    CUDA_NOT_INITIALIZED = 3,
    CUDA_DEINITIALIZED = 4,
    CUDA_STUB_LIBRARY = 34,
    CUDA_DEVICE_UNAVAILABLE = 46,
    CUDA_NO_DEVICE = 100,
    CUDA_INVALID_DEVICE = 101,
    CUDA_DEVICE_NOT_LICENSED = 102,
    CUDA_INVALID_IMAGE = 200,
    CUDA_INVALID_CONTEXT = 201,
    CUDA_NO_BINARY_FOR_GPU = 209,
    CUDA_ECC_UNCORRECTABLE = 214,
    CUDA_PEER_ACCESS_UNSUPPORTED = 217,
    CUDA_INVALID_PTX = 218,
    CUDA_NVLINK_UNCORRECTABLE = 220,
    CUDA_JIT_COMPILER_NOT_FOUND = 221,
    CUDA_UNSUPPORTED_PTX_VERSION = 222,
    CUDA_JIT_COMPILATION_DISABLED = 223,
    CUDA_SHARED_OBJECT_SYMBOL_NOT_FOUND = 302,
    CUDA_SHARED_OBJECT_INIT_FAILED = 303,
    CUDA_OPERATING_SYSTEM = 304,
    CUDA_INVALID_HANDLE = 400,
    CUDA_NOT_FOUND = 500,
    CUDA_NOT_READY = 600,
    CUDA_ILLEGAL_ADDRESS = 700,
    CUDA_LAUNCH_OUT_OF_RESOURCES = 701,
    CUDA_LAUNCH_TIMEOUT = 702,
    CUDA_LAUNCH_INCOMPATIBLE_TEXTURING = 703,
    CUDA_PEER_ACCESS_ALREADY_ENABLED = 704,
    CUDA_TOO_MANY_PEERS = 711,
    CUDA_HARDWARE_STACK_ERROR = 714,
    CUDA_ILLEGAL_INSTRUCTION = 715,
    CUDA_MISALIGNED_ADDRESS = 716,
    CUDA_INVALID_PC = 718,
    CUDA_LAUNCH_FAILED = 719,
    CUDA_NOT_PERMITTED = 800,
    CUDA_SYSTEM_NOT_READY = 802,
    CUDA_SYSTEM_DRIVER_MISMATCH = 803,
    CUDA_COMPAT_NOT_SUPPORTED_ON_DEVICE = 804,
    CUDA_EXTERNAL_DEVICE = 911,
    CUDA_UNKNOWN = 999,
};

enum cuda_attribute {
    CUDA_SM_KHZ = 13,
    CUDA_SM_COUNT = 16,
    CUDA_INTEGRATED = 18,
    CUDA_COMPUTE_MODE = 20,
    CUDA_MEMORY_KHZ = 36,
    CUDA_MEMORY_BUS_BITS = 37,
    CUDA_L2_BYTES = 38,
    CUDA_CAPABILITY_MAJOR = 75,
    CUDA_CAPABILITY_MINOR = 76,
};

enum cuda_compute_mode {
    CUDA_COMPUTE_PROHIBITED = 2,
};

struct cuda_context;
struct cuda_module;
struct cuda_kernel;
struct cuda_stream;
struct cuda_event;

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

/* Running work, for the loads. The fault-injection shim leaves these alone. */
#define CUDA_WORK_FUNCTIONS(X)                                                                     \
    X(cuDeviceGetAttribute, int *, int, int)                                                       \
    X(cuDevicePrimaryCtxRetain, struct cuda_context **, int)                                       \
    X(cuCtxGetCurrent, struct cuda_context **)                                                     \
    X(cuCtxSetCurrent, struct cuda_context *)                                                      \
    X(cuDevicePrimaryCtxRelease_v2, int)                                                           \
    X(cuDeviceCanAccessPeer, int *, int, int)                                                      \
    X(cuCtxEnablePeerAccess, struct cuda_context *, unsigned)                                      \
    X(cuModuleLoadData, struct cuda_module **, const void *)                                       \
    X(cuModuleGetFunction, struct cuda_kernel **, struct cuda_module *, const char *)              \
    X(cuMemAlloc_v2, uint64_t *, size_t)                                                           \
    X(cuMemAllocHost_v2, void **, size_t)                                                          \
    X(cuMemFree_v2, uint64_t)                                                                      \
    X(cuMemFreeHost, void *)                                                                       \
    X(cuMemGetInfo_v2, size_t *, size_t *)                                                         \
    X(cuMemsetD8_v2, uint64_t, unsigned char, size_t)                                              \
    X(cuMemcpyHtoD_v2, uint64_t, const void *, size_t)                                             \
    X(cuMemcpyDtoH_v2, void *, uint64_t, size_t)                                                   \
    X(cuMemcpyPeerAsync, uint64_t, struct cuda_context *, uint64_t, struct cuda_context *, size_t, \
      struct cuda_stream *)                                                                        \
    X(cuMemcpyHtoDAsync_v2, uint64_t, const void *, size_t, struct cuda_stream *)                  \
    X(cuMemcpyDtoHAsync_v2, void *, uint64_t, size_t, struct cuda_stream *)                        \
    X(cuLaunchKernel, struct cuda_kernel *, unsigned, unsigned, unsigned, unsigned, unsigned,      \
      unsigned, unsigned, struct cuda_stream *, void **, void **)                                  \
    X(cuEventCreate, struct cuda_event **, unsigned)                                               \
    X(cuEventRecord, struct cuda_event *, struct cuda_stream *)                                    \
    X(cuEventSynchronize, struct cuda_event *)                                                     \
    X(cuEventElapsedTime, float *, struct cuda_event *, struct cuda_event *)
