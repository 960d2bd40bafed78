/* The mean, extremes and percentiles of a metric, weighted by time, in bounded memory. */
#pragma once

#include "base/util.h"

enum {
    DISTRIBUTION_PAGES = 512 /* one for each sign and exponent of a float */
};

/* Starts zeroed. */
struct distribution {
    int64_t measured_ns;
    double sum, min, max;
    int64_t *pages[DISTRIBUTION_PAGES];
};

void distribution_add(struct distribution *distribution, double value, int64_t length_ns);
void distribution_free(struct distribution *distribution);

/* These give NaN if nothing was measured. A percentile is within 0.1% of the true one. */
double distribution_mean(const struct distribution *distribution);
double distribution_percentile(const struct distribution *distribution, int percent);
