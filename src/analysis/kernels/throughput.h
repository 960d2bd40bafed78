/* From shares of a peak to FLOP/s on the tensor pipes, and bytes a second of memory traffic. */
#pragma once

#include "analysis/input.h"

enum tensor_format {
    FORMAT_UNKNOWN, /* taken to be FORMAT_16_BIT */
    FORMAT_16_BIT,
    FORMAT_TF32,
    FORMAT_FP8,
    FORMAT_FP64,
    FORMAT_INTEGER,
    FORMAT_COUNT
};

enum tensor_format number_format_of(const char *kernel_name);
const char *number_format_name(enum tensor_format format); /* public */

struct throughput {
    enum tensor_format format;
    double flops_per_s, peak_flops_per_s; /* the peak is at the counted clock */
    double bytes_per_s, peak_bytes_per_s;
    const char *why_no_flops; /* NULL if they are known */
};

struct throughput throughput_of(const struct run_input *input, enum tensor_format format,
                                double tensor, double sm_clock_hz, double dram);
