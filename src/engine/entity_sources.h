/* Where the entities of each kind, and their readings, come from. Only the engine includes this. */
#pragma once

#include "engine/gpu.h"

enum {
    ENTITY_MAX_INPUTS = MAX_LINKS
};

struct entity_source {
    /* Calls entity_add for each that the parent has now. NULL for GPUs, which discovery finds. */
    void (*list)(struct entity *parent);
    bool needs_layout; /* the list depends on the MIG layout */

    /* The entity's own value, from a view of its `gpu`. NULL if that is the field's entry. */
    struct reading (*read)(const struct entity *entity, const struct view *view,
                           const struct field *field);

    /* The other fields that `read` needs in the view; the id may be ENTITY_EVERY. Or NULL. */
    size_t (*inputs)(struct entity_ref ref, const struct field *field,
                     const struct field *out[ENTITY_MAX_INPUTS]);
};

extern const struct entity_source entity_sources[ENTITY_KIND_COUNT];

/* Copies the entity in as the parent's last child. One with a `gpu` is kept in that. */
void entity_add(struct entity *parent, struct entity entity);

/* Call after a change to what a source lists for the GPU. */
void entities_renew(struct gpu *gpu);

/* Call before freeing the GPU or one of its instances. */
void entities_clear(struct gpu *gpu);
