/* What a sample's signals show, and their means. */
#pragma once

#include "analysis/input.h"

const char *signal_name(enum signal signal);

/* SIGNAL_COPYING, from the others. */
double signals_copying(const double values[SIGNAL_COUNT]);

/* Whether a kernel ran in the sample. Sampling alone makes the graphics engine a little busy. */
bool signals_show_kernel(const double values[SIGNAL_COUNT]);

/* Starts zeroed. */
struct weighted_mean {
    double sum, weight;
};

static inline void mean_add(struct weighted_mean *mean, double value, double weight)
{
    if (!isnan(value)) {
        mean->sum += value * weight;
        mean->weight += weight;
    }
}

static inline double mean_of(struct weighted_mean mean)
{
    return mean.weight > 0 ? mean.sum / mean.weight : NAN;
}
