#include "sources/nvidia/abi/cuda.h"

#include "sources/nvidia/abi/library.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct cuda_table cuda;

#define HINTED(name, status, layer, hint)                                      \
    {                                                                          \
        CUDA_##name, "CUDA_ERROR_" #name, STATUS_##status, LAYER_##layer, hint \
    }
#define MEANING(name, status, layer) HINTED(name, status, layer, NULL)
static const struct result_meaning meanings[] = {
    MEANING(INVALID_VALUE, ERROR, DRIVER),
    MEANING(OUT_OF_MEMORY, ERROR, DRIVER),
    MEANING(NOT_INITIALIZED, NO_DRIVER, DRIVER),
    MEANING(DEINITIALIZED, ERROR, DRIVER),
    HINTED(STUB_LIBRARY, NO_LIBRARY, LIBRARY, "this libcuda.so.1 is the toolkit's stub"),
    HINTED(DEVICE_UNAVAILABLE, BUSY, OTHER_TOOL, "check the GPU's compute mode"),
    MEANING(NO_DEVICE, NO_DRIVER, DRIVER),
    MEANING(INVALID_DEVICE, ERROR, DRIVER),
    MEANING(DEVICE_NOT_LICENSED, ERROR, DRIVER),
    MEANING(INVALID_IMAGE, ERROR, DRIVER),
    MEANING(INVALID_CONTEXT, ERROR, DRIVER),
    MEANING(NO_BINARY_FOR_GPU, ERROR, DRIVER),
    MEANING(ECC_UNCORRECTABLE, ERROR, CHIP),
    MEANING(INVALID_PTX, ERROR, DRIVER),
    MEANING(NVLINK_UNCORRECTABLE, ERROR, CHIP),
    MEANING(JIT_COMPILER_NOT_FOUND, NO_LIBRARY, LIBRARY),
    MEANING(UNSUPPORTED_PTX_VERSION, ERROR, DRIVER),
    HINTED(JIT_COMPILATION_DISABLED, NO_LIBRARY, LIBRARY,
           "the environment turns CUDA's PTX compiler off"),
    MEANING(SHARED_OBJECT_SYMBOL_NOT_FOUND, ERROR, DRIVER),
    MEANING(SHARED_OBJECT_INIT_FAILED, ERROR, DRIVER),
    MEANING(OPERATING_SYSTEM, ERROR, DRIVER),
    MEANING(INVALID_HANDLE, ERROR, DRIVER),
    MEANING(NOT_FOUND, ERROR, DRIVER),
    MEANING(NOT_READY, ERROR, DRIVER),
    MEANING(ILLEGAL_ADDRESS, ERROR, DRIVER),
    MEANING(LAUNCH_OUT_OF_RESOURCES, ERROR, DRIVER),
    MEANING(LAUNCH_TIMEOUT, ERROR, DRIVER),
    MEANING(LAUNCH_INCOMPATIBLE_TEXTURING, ERROR, DRIVER),
    MEANING(PEER_ACCESS_UNSUPPORTED, UNSUPPORTED, CHIP),
    MEANING(PEER_ACCESS_ALREADY_ENABLED, ERROR, DRIVER),
    MEANING(TOO_MANY_PEERS, ERROR, DRIVER),
    MEANING(HARDWARE_STACK_ERROR, ERROR, DRIVER),
    MEANING(ILLEGAL_INSTRUCTION, ERROR, DRIVER),
    MEANING(MISALIGNED_ADDRESS, ERROR, DRIVER),
    MEANING(INVALID_PC, ERROR, DRIVER),
    MEANING(LAUNCH_FAILED, ERROR, DRIVER),
    MEANING(NOT_PERMITTED, NO_PERMISSION, PERMISSION),
    HINTED(SYSTEM_NOT_READY, ERROR, DRIVER, "check that nvidia-fabricmanager is running"),
    MEANING(SYSTEM_DRIVER_MISMATCH, NO_DRIVER, DRIVER),
    HINTED(COMPAT_NOT_SUPPORTED_ON_DEVICE, NO_LIBRARY, LIBRARY,
           "this libcuda.so.1 is from cuda-compat, which the GPU cannot use"),
    MEANING(EXTERNAL_DEVICE, ERROR, DRIVER),
    MEANING(UNKNOWN, ERROR, DRIVER),
};

enum status cuda_check(int result, struct reason *why)
{
    if (result == CUDA_OK)
        return STATUS_OK;
    library_explain(meanings, ARRAY_LEN(meanings), result, why);
    if (result == CUDA_SYSTEM_DRIVER_MISMATCH)
        why->cause = CAUSE_VERSION_MISMATCH;
    else if (result == CUDA_STUB_LIBRARY || result == CUDA_COMPAT_NOT_SUPPORTED_ON_DEVICE)
        why->cause = CAUSE_NO_CUDA;
    return why->status;
}

enum status cuda_load(int *version, struct reason *why)
{
    void *library = library_open("libcuda.so.1", CAUSE_NO_CUDA, why);

    if (library == NULL)
        return why->status;
#define X(symbol, ...) library_bind(library, #symbol, &cuda.symbol);
    CUDA_FUNCTIONS(X)
    CUDA_WORK_FUNCTIONS(X)
#undef X
    return cuda_check(CUDA(cuDriverGetVersion, (version)), why);
}

enum status cuda_device_uuid(int ordinal, char uuid[CUDA_UUID_TEXT_SIZE], struct reason *why)
{
    struct cuda_uuid id = {0};
    int device = 0;

    if (cuda_check(CUDA(cuDeviceGet, (&device, ordinal)), why) != STATUS_OK ||
        cuda_check(CUDA(cuDeviceGetUuid, (&id, device)), why) != STATUS_OK)
        return why->status;
    char *at = stpcpy(uuid, "GPU");
    for (size_t i = 0; i < sizeof(id.bytes); i++) {
        bool dash = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        at += snprintf(at, 4, "%s%02x", dash ? "-" : "", id.bytes[i]);
    }
    return STATUS_OK;
}

/* CUDA numbers its GPUs in the order of this list, so no other GPU need be touched. */
static int likely_ordinal(const char *uuid)
{
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    const char *found = list != NULL ? strstr(list, uuid) : NULL;
    int commas = 0;

    for (; found != NULL && list < found; list++)
        commas += *list == ',';
    return commas;
}

enum status cuda_find_device(const char *uuid, int *ordinal, struct reason *why)
{
    int count = 0;

    if (cuda_check(CUDA(cuDeviceGetCount, (&count)), why) != STATUS_OK)
        return why->status;
    reason_set(why, STATUS_ERROR, "CUDA does not list this GPU");
    for (int i = 0; i < count; i++) {
        char text[CUDA_UUID_TEXT_SIZE];
        *ordinal = (likely_ordinal(uuid) + i) % count;
        /* Another GPU's failure is no reason to give up on this one. */
        if (cuda_device_uuid(*ordinal, text, why) == STATUS_OK && strcmp(text, uuid) == 0)
            return STATUS_OK;
    }
    return why->status;
}

enum status cuda_enter_device(int device, struct cuda_context **context, struct reason *why)
{
    int mode = 0;

    if (cuda_check(CUDA(cuDevicePrimaryCtxRetain, (context, device)), why) == STATUS_OK)
        return cuda_check(CUDA(cuCtxSetCurrent, (*context)), why);
    /* CUDA calls this an unknown error. */
    if (CUDA(cuDeviceGetAttribute, (&mode, CUDA_COMPUTE_MODE, device)) == CUDA_OK &&
        mode == CUDA_COMPUTE_PROHIBITED)
        reason_set(why, STATUS_NO_PERMISSION, "the GPU's compute mode lets no process use it");
    return why->status;
}
