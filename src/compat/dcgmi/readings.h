/* Watching fields, and saying why a value is missing. */
#pragma once

#include "compat/dcgmi/verb.h"
#include "model/topology.h"

/* Replaces this client's watch. The engine may lengthen *interval_ms. Returns an outcome. */
int readings_watch(struct invocation *run, const entity_refs *entities, const integer_array *ids,
                   int64_t *interval_ms);

/* The same for a single look, with the readings in a status document that lasts for the verb. */
int readings_once(struct invocation *run, const entity_refs *entities, const integer_array *ids,
                  const struct doc_status **status);

/* The same, but it goes on waiting for a slow driver while a GPU's reading is pending. */
int readings_settled(struct invocation *run, const entity_refs *entities, const integer_array *ids,
                     const struct doc_status **status);

/* Replaces *status with one whose instances and links were read just now. It sets a watch. */
int read_layout(struct invocation *run, const struct doc_status **status);

/*
 * Says why each of an entity's fields is missing, and returns whether it said anything. `told`
 * starts empty, and keeps a later call from repeating it.
 */
bool explain_missing(struct invocation *run, struct entity_ref entity, const doc_fields *fields,
                     integer_array *told);

/* NULL if the GPU has gone, or the field is not watched. */
const struct doc_field *reading_of(const struct doc_status *status, unsigned gpu, unsigned field);

/* Whether the GPU may well have the field, and yet there is no value. */
bool is_unread(const struct doc_field *reading);

/* Whether that holds of any field that is watched on the GPU. If so, it says why. */
bool explain_unread(const struct doc_status *status, unsigned gpu);

/* From a reading of FIELD_LINK_ENDS. Without a value, every link is absent. */
struct link_ends link_ends_of(const struct doc_field *reading);

#define VALUES_DIFFER "****"

struct shown {
    char text[128];
};

/* The value that the GPUs share, as tables have it, or DCGM's words for its absence. */
struct shown show_common(const struct doc_status *status, const entity_refs *gpus, unsigned field);

/* Nothing is said if `why` is NULL. */
void explain(const char *subject, const struct doc_reason *why);
void explain_gpu(unsigned id, const struct doc_reason *why);

/* For a verb that needs a GPU and has none. Returns the outcome. */
int fail_without_gpus(const struct doc_reason *why, enum outcome outcome);
