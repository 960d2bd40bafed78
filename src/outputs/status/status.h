/* The engine's state as JSON. It is public: see docs/reference/api.md. The caller owns what is
 * returned. */
#pragma once

#include "services/health/service.h"

#include <jansson.h>

/* The watch chooses the fields; with NULL there are none. */
json_t *status_json(const struct engine *engine, const struct watch *watch);

/* One member of a GPU's "fields". */
json_t *status_field_json(const struct gpu *gpu, const struct field *field,
                          const struct reading *reading);

const char *hold_name(enum hold hold);

static inline bool field_is_profiling(const struct field *field)
{
    return field->kind == KIND_MEAN || field->kind == KIND_CUMULATIVE;
}
