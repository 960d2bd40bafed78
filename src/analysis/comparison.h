/* What changed between two runs. */
#pragma once

#include "analysis/analysis.h"

/* Kernels of one name. Index 0 is the earlier run, and 1 the later. */
struct kernel_change {
    const struct kernel_row *rows[2]; /* NULL for a run that lacks it */
    double calls[2], ns[2];
};

struct run_comparison {
    struct arena arena;
    bool per_step; /* both runs have a step, and calls and times are those of one step */
    ARRAY_OF(struct kernel_change) kernels; /* the greatest change of time first */
};

/* The caller frees the arena. */
void comparison_make(struct run_comparison *comparison, const struct run_analysis *before,
                     const struct run_analysis *after);

static inline const struct kernel_row *change_row(const struct kernel_change *change)
{
    return change->rows[change->rows[1] != NULL];
}
