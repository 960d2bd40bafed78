/*
 * A GPU and its parts, as a tree. Parts come and go, so do not keep a pointer to one beyond the
 * current turn of the loop; keep its `ref`.
 */
#pragma once

#include "model/fields/field.h"

struct engine;

struct entity {
    struct entity_ref ref;
    unsigned number; /* NVML's id of an instance, the number of a link, or a GPU's id */
    struct entity *parent, *first_child, *next_sibling; /* children by kind, then by id */
    struct gpu *gpu;            /* the GPU or GPU instance that it is, or else the nearest above */
    const char *uuid, *profile; /* or NULL */
};

/* Empty if it has none. */
const char *entity_uuid(const struct entity *entity);
const char *entity_profile(const struct entity *entity); /* "3g.40gb", or "1c.3g.40gb" */

/* Whose value the field is: the entity's own, or that of the nearest above that has one. */
const struct entity *entity_owner(const struct entity *entity, const struct field *field);

const struct entity *engine_entity(const struct engine *engine,
                                   struct entity_ref ref); /* or NULL */

/* Each GPU, followed by its parts, depth first. Start with NULL. */
const struct entity *engine_next_entity(const struct engine *engine, const struct entity *previous);
#define FOR_EACH_ENTITY_OF(variable, engine)                                                   \
    for (const struct entity *variable = engine_next_entity(engine, NULL); (variable) != NULL; \
         (variable) = engine_next_entity(engine, variable))

/* The same for one entity and its parts. Start with that entity. */
const struct entity *entity_next_within(const struct entity *top, const struct entity *previous);
#define FOR_EACH_WITHIN(variable, top)                              \
    for (const struct entity *variable = (top); (variable) != NULL; \
         (variable) = entity_next_within(top, variable))

#define FOR_EACH_CHILD(variable, entity_)                                            \
    for (const struct entity *variable = (entity_)->first_child; (variable) != NULL; \
         (variable) = (variable)->next_sibling)
