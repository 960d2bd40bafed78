/*
 * The engine's state as the status document. A document points into the engine as well as into the
 * arena, so it is to be written before the engine's next turn.
 */
#pragma once

#include "model/documents/status.h"
#include "services/health/service.h"

/* The watch chooses the fields; with NULL there are none. */
struct doc_status *describe_status(struct arena *arena, const struct engine *engine,
                                   const struct watch *watch);

/* One of the fields of a GPU or an instance, without its name. */
struct doc_field describe_field(struct arena *arena, const struct gpu *gpu,
                                const struct field *field, const struct reading *reading);

static inline bool field_is_profiling(const struct field *field)
{
    return field->kind == KIND_MEAN || field->kind == KIND_CUMULATIVE;
}
