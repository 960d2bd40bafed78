#include "model/source.h"

const struct source_row source_rows[SOURCE_COUNT + 1] = {
    [SOURCE_NVML] = {"nvml", WORKER_NVML, .is_device = true},
    [SOURCE_GPM] = {"gpm", WORKER_NVML, .is_profiling = true},
    [SOURCE_PM] = {"pm", WORKER_PM, .is_profiling = true, .takes_counters = true},
    [SOURCE_EVENTS] = {"events", WORKER_NVML, .only_listens = true},
};

const char *worker_kind_name(enum worker_kind kind)
{
    return source_name(kind == WORKER_PM ? SOURCE_PM : SOURCE_NVML);
}
