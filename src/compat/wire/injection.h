/* A client's injected values and fake entities. No other client and no service sees them. */
#pragma once

#include "compat/wire/call.h"
#include "compat/wire/sample.h"

/* All that are kept, oldest first, for this turn of the loop. */
size_t wire_injected(const struct wire_client *client, struct entity_ref entity, unsigned field_id,
                     const struct wire_sample **samples);

struct wire_fake {
    struct entity_ref ref, parent; /* a GPU is its own parent */
};
size_t wire_fakes(const struct wire_client *client, const struct wire_fake **fakes);
bool wire_is_fake(const struct wire_client *client, struct entity_ref entity);

/* These return a dcgmReturn_t. A fake GPU's parent is not looked at. */
int wire_inject(struct wire_client *client, struct entity_ref entity, const struct field *field,
                const struct wire_sample *sample);
int wire_add_fake(struct wire_client *client, enum entity_kind kind, struct entity_ref parent,
                  unsigned *id);

/* Whether an injection keeps this client from seeing a real sample of that time. */
bool wire_injection_hides(const struct wire_client *client, struct entity_ref entity,
                          unsigned field_id, int64_t time_us, int64_t interval_ns);

void wire_injections_free(struct wire_injections *injections); /* accepts NULL */
