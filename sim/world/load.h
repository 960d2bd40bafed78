/* What a GPU is doing at any time, past or present, and the exact integral of that. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

enum quantity {
    Q_UTIL, /* percent */
    Q_GRAPHICS,
    Q_SM,
    Q_OCCUPANCY,
    Q_TENSOR,
    Q_HMMA,
    Q_IMMA,
    Q_DMMA,
    Q_DRAM,
    Q_FP64,
    Q_FP32,
    Q_FP16,
    Q_INTEGER,
    Q_PCIE_TX, /* bytes a second */
    Q_PCIE_RX,
    Q_NVLINK_TX,
    Q_NVLINK_RX,
    Q_POWER_W,
    Q_TEMPERATURE_C,
    Q_MEMORY_USED_MIB,
    Q_CLOCK_EVENTS, /* a bit mask, so its integral means nothing */
    Q_POWER_CAPPED, /* 0 or 1, from the mask */
    Q_OVERHEATED,
    Q_CLOCK_LOST, /* the share of the SM clock that those events take */
    QUANTITY_COUNT
};

enum {
    MAX_PHASES = 32,
    LOADS_REMEMBERED = 64,
};

struct quantities {
    double of[QUANTITY_COUNT];
};

struct phase {
    int64_t duration_ns;
    struct quantities level;
};

/* Phases that repeat for ever. */
struct load {
    int64_t since_ns;
    struct quantities total_before;
    unsigned phase_count;
    struct phase phases[MAX_PHASES];
};

/* Readers need no lock. The oldest load remembered also stands for all earlier time. */
struct timeline {
    atomic_uint count;
    struct load loads[LOADS_REMEMBERED];
};

/* Writers must take turns. */
void timeline_switch(struct timeline *timeline, const struct load *load, int64_t at_ns);

struct quantities timeline_level(const struct timeline *timeline, int64_t at_ns);

/* Each quantity times seconds, since the first load began. */
struct quantities timeline_total(const struct timeline *timeline, int64_t at_ns);

struct quantities timeline_mean(const struct timeline *timeline, int64_t from_ns, int64_t to_ns);

/* The mean between two totals. */
struct quantities quantities_mean(const struct quantities *earlier, const struct quantities *later,
                                  int64_t window_ns);
