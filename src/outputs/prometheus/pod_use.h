/* What each pod on a shared GPU uses of it, from the pod's own processes. */
#pragma once

#include "outputs/prometheus/page.h"

struct pod_use {
    const struct page_gpu *gpu;
    const struct field *field;
    const struct process_list *processes; /* NULL unless all are known */
    bool memory;                          /* in bytes; otherwise utilization, in percent */
    bool rest_is_idle;                    /* a pod that shows no use really has none */
};

/* Whether it is the GPU's utilization or its used memory, in any unit. */
bool pod_use_covers(const struct field *field);

/* For such a field, of which the whole device has `device_value`. */
struct pod_use pod_use_survey(const struct page_gpu *gpu, const struct field *field,
                              double device_value);

/* Negative if it is not known. */
int64_t pod_use_of(const struct pod_use *use, const struct claim *claim);
