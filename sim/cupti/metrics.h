/* The metrics that each chip offers, and their values under a load. */
#pragma once

#include "sources/nvidia/abi/cupti_abi.h"
#include "world/world.h"

#define SYS_CLOCK_HZ 1.66e9

enum chip {
    TU104 = 1 << 0,
    GA100 = 1 << 1,
    AD103 = 1 << 2,
    GH100 = 1 << 3,
    RANGES_ONLY = 1 << 4, /* with a metric's chips: it cannot be sampled */
};

enum {
    CHIP_COUNT = 4,
    MAX_METRICS = 128,
};

enum formula {
    SHARE,       /* the quantity, as a share of the peak */
    WARPS,       /* the same, in a counter that saturates */
    FMA,         /* fp32 and fp16 work together */
    DRAM_READ,   /* a part of the quantity */
    DRAM_WRITE,  /* the rest */
    BYTES,       /* the quantity is a rate */
    EVERY_CYCLE, /* always at its peak */
    DURATION,    /* nanoseconds */
};

struct metric {
    const char *name;
    unsigned chips;
    enum cupti_metric_type type;
    enum formula formula;
    enum quantity quantity;
    double peak_per_cycle;
    unsigned two_passes_on;
};

extern const struct metric metrics[];
extern const size_t metric_count;
extern const char *const chip_names[CHIP_COUNT];

/* 0 for an unknown chip. */
unsigned chip_from_name(const char *name);

/* The metric that a name starts with, or NULL. *suffix is the rest: empty, or from a dot. */
const struct metric *metric_find(unsigned chip, const char *name, const char **suffix);

/* Ends with NULL. */
const char **metric_suffixes(enum cupti_metric_type type);

/* As metric_find, for a name that must end in one of its metric's suffixes. */
const struct metric *metric_parse(unsigned chip, const char *name, const char **suffix);

bool metric_is_of_sm(const struct metric *metric);
double metric_value(const struct metric *metric, const char *suffix, const struct profile *profile,
                    const struct quantities *mean, double seconds);
