/* What to do about a missing value. */
#pragma once

#include "engine/gpu.h"

/* Never NULL. `source` is SOURCE_COUNT if none applies; `gpu` and `field` may be NULL. */
const char *advice_remedy(const struct reason *why, enum source source, const struct gpu *gpu,
                          const struct field *field);
