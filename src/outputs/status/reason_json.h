/* The pieces that the status document's files share. */
#pragma once

#include "engine/gpu.h"

#include <jansson.h>

json_t *seconds_json(int64_t duration_ns);

/* With its remedy; the other arguments are those of advice_remedy. */
json_t *reason_json(const struct reason *why, enum source source, const struct gpu *gpu,
                    const struct field *field);
