/* The few quantities that a verdict rests on, drawn from whichever metrics a capture has. */
#pragma once

#include "tools/report/timeline.h"

enum signal {
    SIGNAL_GRAPHICS,
    SIGNAL_SM,
    SIGNAL_TENSOR,
    SIGNAL_DRAM,
    SIGNAL_FP64,
    SIGNAL_FP32,
    SIGNAL_FP16,
    SIGNAL_PCIE,
    SIGNAL_NVLINK,
    SIGNAL_COPYING, /* the share of the time in which data moved and no kernel ran */
    SIGNAL_COUNT
};

struct signals {
    int parts[SIGNAL_COUNT][2]; /* the metrics that add up to each, or -1 */
    double sum[SIGNAL_COUNT], measured_ns[SIGNAL_COUNT];
};

void signals_init(struct signals *signals, const struct capture_header *header);
void signals_add(struct signals *signals, const struct capture_entry *sample);
double signals_mean(const struct signals *signals, enum signal signal); /* NaN if not measured */

const char *signal_name(enum signal signal);
const char *signal_unit(enum signal signal);
