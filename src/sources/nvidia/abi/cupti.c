#include "sources/nvidia/abi/cupti.h"

#include "sources/nvidia/abi/cupti_search.h"
#include "sources/nvidia/abi/library.h"

#include <dlfcn.h>
#include <link.h>

static const char *loaded_path = "";

struct cupti_trace_table cupti_trace;

static struct {
#define X(symbol, block, last) int (*symbol)(struct block *);
    CUPTI_FUNCTIONS(X)
    CUPTI_RANGE_FUNCTIONS(X)
#undef X
} table;

#define X(symbol, block, last)                                                                  \
    int cupti_call_##symbol(struct block *parameters)                                           \
    {                                                                                           \
        parameters->header.size = offsetof(struct block, last) + sizeof(parameters->last);      \
        call_enter(#symbol);                                                                    \
        return call_leave(table.symbol ? table.symbol(parameters) : CUPTI_API_NOT_IMPLEMENTED); \
    }
CUPTI_FUNCTIONS(X)       /* NOLINT(bugprone-sizeof-expression): the last member may be a pointer */
CUPTI_RANGE_FUNCTIONS(X) /* NOLINT(bugprone-sizeof-expression) */
#undef X

#define HINTED(name, status, layer, hint)                                        \
    {                                                                            \
        CUPTI_##name, "CUPTI_ERROR_" #name, STATUS_##status, LAYER_##layer, hint \
    }
#define MEANING(name, status, layer) HINTED(name, status, layer, NULL)
static const struct result_meaning meanings[] = {
    MEANING(INVALID_PARAMETER, ERROR, LIBRARY),
    MEANING(INVALID_DEVICE, ERROR, LIBRARY),
    MEANING(INVALID_OPERATION, ERROR, LIBRARY),
    MEANING(OUT_OF_MEMORY, ERROR, LIBRARY),
    MEANING(HARDWARE, ERROR, CHIP),
    MEANING(PARAMETER_SIZE_NOT_SUFFICIENT, ERROR, LIBRARY),
    MEANING(API_NOT_IMPLEMENTED, NO_LIBRARY, LIBRARY),
    MEANING(MAX_LIMIT_REACHED, ERROR, LIBRARY),
    MEANING(NOT_READY, ERROR, LIBRARY),
    MEANING(NOT_COMPATIBLE, NO_LIBRARY, LIBRARY),
    MEANING(NOT_INITIALIZED, ERROR, LIBRARY),
    MEANING(INVALID_METRIC_NAME, UNSUPPORTED, CHIP),
    HINTED(DISABLED, ERROR, OTHER_TOOL, "another profiler has turned CUPTI off"),
    MEANING(HARDWARE_BUSY, BUSY, OTHER_TOOL),
    MEANING(NOT_SUPPORTED, UNSUPPORTED, CHIP),
    MEANING(VIRTUALIZED_DEVICE_NOT_SUPPORTED, UNSUPPORTED, CHIP),
    MEANING(INSUFFICIENT_PRIVILEGES, NO_PERMISSION, PERMISSION),
    HINTED(MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED, ERROR, OTHER_TOOL,
           "warpgauge itself runs under a profiler or debugger"),
    HINTED(VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES, NO_PERMISSION, PERMISSION,
           "only the hypervisor can allow profiling"),
    MEANING(CONFIDENTIAL_COMPUTING_NOT_SUPPORTED, UNSUPPORTED, CHIP),
    MEANING(CMP_DEVICE_NOT_SUPPORTED, UNSUPPORTED, CHIP),
    MEANING(MIG_DEVICE_NOT_SUPPORTED, UNSUPPORTED, CHIP),
    MEANING(SLI_DEVICE_NOT_SUPPORTED, UNSUPPORTED, CHIP),
    MEANING(WSL_DEVICE_NOT_SUPPORTED, UNSUPPORTED, CHIP),
    MEANING(INVALID_CHIP_NAME, UNSUPPORTED, LIBRARY),
    MEANING(UNKNOWN, ERROR, LIBRARY),
};

enum status cupti_check(int result, struct reason *why)
{
    if (result == CUPTI_OK)
        return STATUS_OK;
    return library_explain(meanings, ARRAY_LEN(meanings), result, why);
}

void cupti_bind(void *library)
{
    struct link_map *map;

    if (dlinfo(library, RTLD_DI_LINKMAP, &map) == 0)
        loaded_path = map->l_name;
#define X(symbol, block, last) library_bind(library, #symbol, &table.symbol);
    CUPTI_FUNCTIONS(X)
    CUPTI_RANGE_FUNCTIONS(X)
#undef X
#define X(symbol, ...) library_bind(library, #symbol, &cupti_trace.symbol);
    CUPTI_TRACE_FUNCTIONS(X)
#undef X
}

enum status cupti_load(int cuda_version, struct reason *why)
{
    void *library = cupti_search(cuda_version, why);

    if (library == NULL)
        return why->status;
    cupti_bind(library);
    return STATUS_OK;
}

const char *cupti_path(void)
{
    return loaded_path;
}
