#include "driver/cupti.h"

#include "driver/cupti_search.h"
#include "driver/library.h"

#include <dlfcn.h>
#include <link.h>

static const char *loaded_path = "";

static struct {
#define X(symbol, block, last) int (*symbol)(struct block *);
    CUPTI_FUNCTIONS(X)
#undef X
} table;

#define X(symbol, block, last)                                                                  \
    int cupti_call_##symbol(struct block *parameters)                                           \
    {                                                                                           \
        parameters->header.size = offsetof(struct block, last) + sizeof(parameters->last);      \
        call_enter(#symbol);                                                                    \
        return call_leave(table.symbol ? table.symbol(parameters) : CUPTI_API_NOT_IMPLEMENTED); \
    }
CUPTI_FUNCTIONS(X) /* NOLINT(bugprone-sizeof-expression): the last member may be a pointer */
#undef X

#define MEANING(name, status, layer)                                       \
    {                                                                      \
        CUPTI_##name, "CUPTI_ERROR_" #name, STATUS_##status, LAYER_##layer \
    }
static const struct result_meaning meanings[] = {
    MEANING(INVALID_PARAMETER, ERROR, LIBRARY),
    MEANING(INVALID_DEVICE, ERROR, LIBRARY),
    MEANING(INVALID_OPERATION, ERROR, LIBRARY),
    MEANING(OUT_OF_MEMORY, ERROR, LIBRARY),
    MEANING(HARDWARE, ERROR, CHIP),
    MEANING(API_NOT_IMPLEMENTED, NO_LIBRARY, LIBRARY),
    MEANING(NOT_COMPATIBLE, NO_LIBRARY, LIBRARY),
    MEANING(NOT_INITIALIZED, ERROR, LIBRARY),
    MEANING(INVALID_METRIC_NAME, UNSUPPORTED, CHIP),
    MEANING(HARDWARE_BUSY, BUSY, OTHER_TOOL),
    MEANING(NOT_SUPPORTED, UNSUPPORTED, CHIP),
    MEANING(VIRTUALIZED_DEVICE_NOT_SUPPORTED, UNSUPPORTED, DRIVER),
    MEANING(INSUFFICIENT_PRIVILEGES, NO_PERMISSION, PERMISSION),
    MEANING(VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES, NO_PERMISSION, PERMISSION),
    MEANING(CONFIDENTIAL_COMPUTING_NOT_SUPPORTED, UNSUPPORTED, DRIVER),
    MEANING(CMP_DEVICE_NOT_SUPPORTED, UNSUPPORTED, CHIP),
    MEANING(MIG_DEVICE_NOT_SUPPORTED, UNSUPPORTED, DRIVER),
    MEANING(SLI_DEVICE_NOT_SUPPORTED, UNSUPPORTED, DRIVER),
    MEANING(WSL_DEVICE_NOT_SUPPORTED, UNSUPPORTED, DRIVER),
    MEANING(INVALID_CHIP_NAME, UNSUPPORTED, LIBRARY),
    MEANING(UNKNOWN, ERROR, LIBRARY),
};

enum status cupti_check(int result, struct reason *why)
{
    if (result == CUPTI_OK)
        return STATUS_OK;
    return library_explain(meanings, ARRAY_LEN(meanings), result, why);
}

enum status cupti_load(int cuda_version, struct reason *why)
{
    struct link_map *map;
    void *library = cupti_search(cuda_version, why);

    if (library == NULL)
        return why->status;
    if (dlinfo(library, RTLD_DI_LINKMAP, &map) == 0)
        loaded_path = map->l_name;
#define X(symbol, block, last) library_bind(library, #symbol, &table.symbol);
    CUPTI_FUNCTIONS(X)
#undef X
    return STATUS_OK;
}

const char *cupti_path(void)
{
    return loaded_path;
}
