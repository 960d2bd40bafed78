#include "sources/nvidia/abi/nvml.h"

#include "base/buffer.h"
#include "sources/nvidia/abi/library.h"
#include "sources/nvidia/abi/zero_pages.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

struct nvml_table nvml;

#define HINTED(name, status, layer, hint)                                      \
    {                                                                          \
        NVML_##name, "NVML_ERROR_" #name, STATUS_##status, LAYER_##layer, hint \
    }
#define MEANING(name, status, layer) HINTED(name, status, layer, NULL)
static const struct result_meaning meanings[] = {
    MEANING(UNINITIALIZED, NO_DRIVER, DRIVER),
    MEANING(INVALID_ARGUMENT, ERROR, DRIVER),
    MEANING(NOT_SUPPORTED, UNSUPPORTED, CHIP),
    MEANING(NO_PERMISSION, NO_PERMISSION, PERMISSION),
    MEANING(NOT_FOUND, ERROR, DRIVER),
    MEANING(INSUFFICIENT_SIZE, ERROR, DRIVER),
    HINTED(INSUFFICIENT_POWER, ERROR, CHIP, "check the GPU's power cables"),
    MEANING(DRIVER_NOT_LOADED, NO_DRIVER, DRIVER),
    MEANING(TIMEOUT, ERROR, DRIVER),
    HINTED(IRQ_ISSUE, ERROR, CHIP, "the kernel module has trouble with a GPU's interrupts"),
    MEANING(LIBRARY_NOT_FOUND, NO_DRIVER, LIBRARY),
    MEANING(FUNCTION_NOT_FOUND, UNSUPPORTED, DRIVER),
    MEANING(CORRUPTED_INFOROM, ERROR, CHIP),
    MEANING(GPU_IS_LOST, GPU_LOST, CHIP),
    MEANING(RESET_REQUIRED, GPU_LOST, CHIP),
    MEANING(OPERATING_SYSTEM, NO_PERMISSION, PERMISSION),
    MEANING(LIB_RM_VERSION_MISMATCH, NO_DRIVER, DRIVER),
    MEANING(IN_USE, BUSY, OTHER_TOOL),
    HINTED(MEMORY, ERROR, DRIVER, "the host is short of memory"),
    MEANING(NO_DATA, PENDING, DRIVER),
    MEANING(INSUFFICIENT_RESOURCES, ERROR, DRIVER),
    MEANING(ARGUMENT_VERSION_MISMATCH, UNSUPPORTED, DRIVER),
    MEANING(DEPRECATED, UNSUPPORTED, DRIVER),
    MEANING(NOT_READY, ERROR, DRIVER),
    MEANING(GPU_NOT_FOUND, GPU_LOST, CHIP),
    MEANING(INVALID_STATE, ERROR, DRIVER),
    MEANING(UNKNOWN, ERROR, DRIVER),
};

enum status nvml_check(int result, struct reason *why)
{
    if (result == NVML_OK)
        return STATUS_OK;
    library_explain(meanings, ARRAY_LEN(meanings), result, why);
    if (result == NVML_LIB_RM_VERSION_MISMATCH)
        why->cause = CAUSE_VERSION_MISMATCH;
    return why->status;
}

/* NVML cannot be asked in this state, but its file is named after its version. */
static void name_both_versions(void *library, struct reason *why)
{
    struct link_map *map;
    struct buffer module = {0};
    char path[PATH_MAX];
    const char *file = "unknown";

    if (dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 && realpath(map->l_name, path) != NULL)
        file = basename(path);
    if (buffer_read_file(&module, "/sys/module/nvidia/version", 64) != 0)
        buffer_add(&module, "unknown");
    reason_set_cause(why, CAUSE_VERSION_MISMATCH,
                     "%s: the library is %s but the kernel module is %.*s", why->text, file,
                     (int)strcspn(module.data, "\n"), module.data);
    why->code = NVML_LIB_RM_VERSION_MISMATCH;
    buffer_free(&module);
}

enum status nvml_start(struct reason *why)
{
    void *library = library_open("libnvidia-ml.so.1", CAUSE_NO_NVML, why);

    if (library == NULL)
        return why->status;
#define X(symbol, ...) library_bind(library, #symbol, &nvml.symbol);
    NVML_FUNCTIONS(X)
#undef X
    int result = NVML(nvmlInit_v2, ());
    enum status status = nvml_check(result, why);
    /* nvmlInit clears 13 MiB of tables and uses 50 KiB. The one thread it starts is libcuda's. */
    release_zero_pages(library);
    if (result == NVML_LIB_RM_VERSION_MISMATCH)
        name_both_versions(library, why);
    return status;
}
