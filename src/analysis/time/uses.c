#include "analysis/time/uses.h"

#define FEW_SMS_BELOW 0.5

static const struct {
    const char *name, *label;
} uses[USE_COUNT] = {
    [USE_UNKNOWN] = {"unknown", "kernels with an unknown limit"},
    [USE_TENSOR] = {"tensor", "tensor-bound kernels"},
    [USE_MEMORY] = {"memory", "memory-bound kernels"},
    [USE_ARITHMETIC] = {"arithmetic", "arithmetic-bound kernels"},
    [USE_PARALLELISM] = {"parallelism", "kernels on few SMs"},
    [USE_SHORT] = {"short", "very short kernels"},
    [USE_COMMUNICATION] = {"communication", "NCCL kernels"},
    [USE_NO_LIMIT] = {"none", "kernels with no clear limit"},
    [USE_COPIES] = {"copies", "copies"},
    [USE_LAUNCHES] = {"launches", "gaps between launches"},
    [USE_HOST] = {"host", "waiting on the host"},
    [USE_OTHERS] = {"others", "other processes"},
};

/* A unit limits the kernels from this share of its peak. */
static const struct {
    struct kernel_limit limit;
    double from;
} units[] = {
    {{USE_TENSOR, SIGNAL_TENSOR}, 0.5},   {{USE_MEMORY, SIGNAL_DRAM}, 0.6},
    {{USE_ARITHMETIC, SIGNAL_FP64}, 0.6}, {{USE_ARITHMETIC, SIGNAL_FP32}, 0.6},
    {{USE_ARITHMETIC, SIGNAL_FP16}, 0.6},
};

const char *use_name(enum time_use use)
{
    return uses[use].name;
}

const char *use_label(enum time_use use)
{
    return uses[use].label;
}

struct kernel_limit limit_of(const double values[SIGNAL_COUNT], double busy)
{
    struct kernel_limit tightest = {USE_UNKNOWN, SIGNAL_COUNT};
    double highest = 0;

    for (size_t i = 0; i < ARRAY_LEN(units); i++) {
        double value = values[units[i].limit.signal];
        /* Copies use the memory too, at its peak for all we know. */
        if (units[i].limit.signal == SIGNAL_DRAM && values[SIGNAL_COPYING] > 0)
            value -= values[SIGNAL_COPYING];
        if (value >= units[i].from * (isnan(busy) ? 1 : busy) && value > highest) {
            tightest = units[i].limit;
            highest = value;
        }
    }
    if (highest > 0)
        return tightest;
    if (values[SIGNAL_SM] < FEW_SMS_BELOW * busy)
        return (struct kernel_limit){USE_PARALLELISM, SIGNAL_SM};
    if (!isnan(busy + values[SIGNAL_SM] + values[SIGNAL_TENSOR] + values[SIGNAL_DRAM]))
        tightest.use = USE_NO_LIMIT;
    return tightest;
}
