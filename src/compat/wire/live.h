/* Reading fields from the driver for one call. */
#pragma once

#include "base/clock.h"
#include "compat/wire/call.h"

#define WIRE_READ_PATIENCE_NS (10 * SECOND)

/* A subscription with this client's rights, of at least one entity. */
struct subscription *wire_subscribe(const struct control *control, int64_t asker,
                                    enum wire_origin origin, const entity_refs *entities,
                                    const struct field *const *fields, size_t count,
                                    int64_t interval_ns);

/* The fields must last as long as the call. The MIG layout is read too if an instance is named. */
void wire_live_start(struct wire_call *call, const entity_refs *entities,
                     const struct field *const *fields, size_t count);
void wire_live_end(struct wire_call *call);           /* the connection sees to it */
size_t wire_live_bytes(const struct wire_call *call); /* roughly what it takes in the engine */
bool wire_live_is_ready(const struct wire_call *call);

/* A field of the whole GPU is given for its parts too. */
struct reading wire_live_read(const struct wire_call *call, const struct entity *entity,
                              size_t position);
