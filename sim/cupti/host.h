/* The host half of the profiler, which needs no GPU. */
#pragma once

#include "cupti/metric_set.h"

#include <sys/queue.h>

struct cupti_host {
    LIST_ENTRY(cupti_host) link;
    struct metric_set set;
    bool nvlink, for_ranges;
    const char *listed[CUPTI_THROUGHPUT + 1][MAX_METRICS];
};

/* Crashes unless the host object is alive. */
void host_touch(const struct cupti_host *host);
