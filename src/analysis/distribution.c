#include "analysis/distribution.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SIGN_BIT UINT32_C(0x80000000)

enum {
    PAGE_BUCKETS = 1024,
    DROPPED_BITS = 13 /* of a float's 23, which leaves 10 for the place in a page */
};

/* Buckets are in the order of their values. */
static uint32_t bucket_of(float value)
{
    uint32_t bits;

    memcpy(&bits, &value, sizeof(bits));
    return (bits & SIGN_BIT ? ~bits : bits | SIGN_BIT) >> DROPPED_BITS;
}

/* The edge nearer to zero, so that 0, 1 and 100 come back exactly. */
static float value_of(uint32_t bucket)
{
    uint32_t bits = bucket << DROPPED_BITS;
    float value;

    bits = bits & SIGN_BIT ? bits & ~SIGN_BIT : ~bucket << DROPPED_BITS;
    memcpy(&value, &bits, sizeof(value));
    return value;
}

void distribution_add(struct distribution *distribution, double value, int64_t length_ns)
{
    if (isnan(value))
        return;

    uint32_t bucket = bucket_of((float)value);
    int64_t **page = &distribution->pages[bucket / PAGE_BUCKETS];
    if (*page == NULL)
        *page = xcalloc(PAGE_BUCKETS, sizeof(**page));
    (*page)[bucket % PAGE_BUCKETS] += length_ns;
    if (distribution->measured_ns == 0 || value < distribution->min)
        distribution->min = value;
    if (distribution->measured_ns == 0 || value > distribution->max)
        distribution->max = value;
    distribution->sum += value * (double)length_ns;
    distribution->measured_ns += length_ns;
}

void distribution_free(struct distribution *distribution)
{
    for (size_t i = 0; i < DISTRIBUTION_PAGES; i++)
        free(distribution->pages[i]);
}

double distribution_mean(const struct distribution *distribution)
{
    if (distribution->measured_ns == 0)
        return NAN;
    return distribution->sum / (double)distribution->measured_ns;
}

double distribution_percentile(const struct distribution *distribution, int percent)
{
    double wanted_ns = (double)distribution->measured_ns * percent / 100;
    int64_t seen_ns = 0;

    if (distribution->measured_ns == 0)
        return NAN;
    if (percent == 0 || percent == 100)
        return percent == 0 ? distribution->min : distribution->max;
    for (uint32_t page = 0; page < DISTRIBUTION_PAGES; page++) {
        for (uint32_t i = 0; distribution->pages[page] != NULL && i < PAGE_BUCKETS; i++) {
            seen_ns += distribution->pages[page][i];
            if ((double)seen_ns >= wanted_ns)
                return fmin(fmax(value_of(page * PAGE_BUCKETS + i), distribution->min),
                            distribution->max);
        }
    }
    return distribution->max;
}
