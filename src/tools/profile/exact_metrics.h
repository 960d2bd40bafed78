/* From --metrics to the names that range profiling takes on one GPU. */
#pragma once

#include "tools/profile/stream.h"

#define DEFAULT_EXACT_METRICS                                       \
    "gpu__time_duration.sum,sm__inst_executed.sum,dram__bytes.sum," \
    "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed"

/*
 * For a GPU that CUDA shows to this process. With no writer, it only checks the list.
 * STATUS_UNSUPPORTED with LAYER_ENGINE means that the list is at fault.
 */
enum status exact_metrics_resolve(const char *list, int ordinal, struct capture_writer *writer,
                                  struct exact_metrics *out, struct reason *why);
