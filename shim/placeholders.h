/* Values that no GPU can have. */
#pragma once

#include "symbols.h"

#define IMPOSSIBLE_PERCENT 129.0

/* Overwrites the numbers that an NVML call gave, if an impossible fault names that call. */
void placeholders_apply(const struct call *call);
