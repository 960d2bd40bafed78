/* What the documents share: reasons with their remedies, and times. */
#pragma once

#include "base/clock.h"
#include "engine/gpu.h"
#include "model/documents/common.h"

/* NULL for no reason. The other arguments are as for advice_remedy. */
struct doc_reason *describe_reason(struct arena *arena, const struct reason *why,
                                   enum source source, const struct gpu *gpu,
                                   const struct field *field);

/* Documents give times to the millisecond. */
static inline double doc_seconds(int64_t duration_ns)
{
    int64_t whole_ms = duration_ns / MS;

    return (double)whole_ms / 1e3;
}
