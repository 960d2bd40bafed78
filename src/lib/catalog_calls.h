/* What the public functions that ask CUPTI share. */
#pragma once

#include "lib/guard.h"
#include "sources/nvidia/catalog/chips.h"

/* Sets the error text, and returns the result that goes with the reason. `similar` may be NULL. */
warpgauge_result catalog_explain(const struct reason *why, const struct suggestions *similar);
