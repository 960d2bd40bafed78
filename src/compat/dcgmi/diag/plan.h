/* What dcgmi diag has been asked to do. */
#pragma once

#include "base/buffer.h"
#include "compat/dcgmi/diag/tests.h"

/* Starts zeroed, but for the arena. */
struct diag_plan {
    struct arena *arena;
    unsigned tests;  /* DIAG_BITs */
    unsigned extras; /* those of them that DCGM would not have run, whose parameters are unused */
    struct check_request request;
    text_array notes; /* on what was asked for and is not done */
};

static inline void plan_note(struct diag_plan *plan, const char *note)
{
    *ARRAY_ADD(plan->arena, &plan->notes) = note;
}
