/* What a POSIX extended pattern would cost the C library, which copies whatever is repeated. */
#pragma once

#include "base/util.h"

/* Both count every copy, and stop growing at a million. */
struct pattern_cost {
    int64_t items;   /* characters, bracket expressions and operators */
    int64_t anchors; /* along one outermost alternative: each multiplies what can follow it */
};

/* Takes any text without backslashes outside brackets. */
struct pattern_cost pattern_cost(const char *pattern);

/* Whether * or + repeats something that can be empty, which takes exponential time to compile. */
bool pattern_loops_on_nothing(const char *pattern);
