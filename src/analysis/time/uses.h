/* The ways in which a GPU can spend its time. The first ones are also what can limit a kernel. */
#pragma once

#include "analysis/input.h"

enum time_use {
    USE_UNKNOWN, /* kernels whose limit the data cannot tell */
    USE_TENSOR,
    USE_MEMORY,
    USE_ARITHMETIC,
    USE_PARALLELISM,
    USE_SHORT,
    USE_COMMUNICATION,
    USE_NO_LIMIT,
    KERNEL_USES,
    USE_COPIES = KERNEL_USES,
    USE_LAUNCHES,
    USE_HOST,
    USE_OTHERS,
    USE_COUNT
};

const char *use_name(enum time_use use);  /* public */
const char *use_label(enum time_use use); /* for a person */

struct kernel_limit {
    enum time_use use;
    enum signal signal; /* that shows it; SIGNAL_COUNT if none does */
};

/* What limits kernels that ran for the share `busy` of the time, or NaN, with these signals. */
struct kernel_limit limit_of(const double values[SIGNAL_COUNT], double busy);
