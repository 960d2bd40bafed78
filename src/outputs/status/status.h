/*
 * The engine's state as the status document. A document points into the engine as well as into the
 * arena, so it is to be written before the engine's next turn.
 */
#pragma once

#include "model/documents/status.h"
#include "services/health/service.h"

/* Which fields a document shows, and where their readings come from. */
struct field_choice {
    const struct watch *watch; /* it chooses the entities; with NULL there are no fields */

    /* If set, these are shown in place of the watch's own fields. */
    const struct field *const *fields;
    size_t count;
    struct reading (*read)(const void *context, const struct entity *entity, size_t position);
    const void *context;
};

struct doc_status *describe_status(struct arena *arena, const struct engine *engine,
                                   const struct field_choice *choice);

/* Unlike the status, it has every field for each entity, with the value of whichever has one. */
struct doc_readings *describe_readings(struct arena *arena, const struct engine *engine,
                                       const struct field_choice *choice);
