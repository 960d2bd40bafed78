#include "driver/cuda.h"

#include "driver/library.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct cuda_table cuda;

#define MEANING(name, status, layer)                                     \
    {                                                                    \
        CUDA_##name, "CUDA_ERROR_" #name, STATUS_##status, LAYER_##layer \
    }
static const struct result_meaning meanings[] = {
    MEANING(INVALID_VALUE, ERROR, DRIVER),
    MEANING(OUT_OF_MEMORY, ERROR, DRIVER),
    MEANING(NOT_INITIALIZED, NO_DRIVER, DRIVER),
    MEANING(STUB_LIBRARY, NO_LIBRARY, LIBRARY),
    MEANING(DEVICE_UNAVAILABLE, BUSY, OTHER_TOOL),
    MEANING(NO_DEVICE, NO_DRIVER, DRIVER),
    MEANING(INVALID_DEVICE, ERROR, DRIVER),
    MEANING(INVALID_CONTEXT, ERROR, DRIVER),
    MEANING(INVALID_PTX, ERROR, DRIVER),
    MEANING(JIT_COMPILER_NOT_FOUND, NO_LIBRARY, LIBRARY),
    MEANING(NOT_FOUND, ERROR, DRIVER),
    MEANING(ILLEGAL_ADDRESS, ERROR, DRIVER),
    MEANING(NOT_PERMITTED, NO_PERMISSION, PERMISSION),
    MEANING(SYSTEM_DRIVER_MISMATCH, NO_DRIVER, DRIVER),
    MEANING(UNKNOWN, ERROR, DRIVER),
};

enum status cuda_check(int result, struct reason *why)
{
    if (result == CUDA_OK)
        return STATUS_OK;
    return library_explain(meanings, ARRAY_LEN(meanings), result, why);
}

enum status cuda_load(int *version, struct reason *why)
{
    void *library = library_open("libcuda.so.1", STATUS_NO_LIBRARY, why);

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
