/* Where the time of the work went. */
#pragma once

#include "analysis/kernels/table.h"
#include "analysis/time/phases.h"

struct time_breakdown {
    double shares[USE_COUNT]; /* they add up to 1, or all are 0 */
    double busy;              /* the share of all kernels */
    bool knows_busy, knows_copies;
    double sampled;             /* the share of the work that has samples */
    double means[SIGNAL_COUNT]; /* of the whole GPU */
    double tensor_cycles_per_s; /* of one SM */
    /* For each use by kernels, the signal that limits most of them, and its level while they ran.
     */
    enum signal limited_by[KERNEL_USES];
    double levels[KERNEL_USES];
};

/* `table` is NULL unless every launch of the program is known. */
void breakdown_read(struct time_breakdown *breakdown, const struct run_input *input,
                    const struct run_phases *phases, const struct kernel_table *table);

static inline bool breakdown_is_known(const struct time_breakdown *breakdown)
{
    return breakdown->knows_busy && breakdown->knows_copies;
}
