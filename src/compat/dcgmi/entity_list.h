/* DCGM's lists of entities and of fields. What they add goes into the invocation's arena. */
#pragma once

#include "compat/dcgmi/verb.h"

/*
 * Appends the entities of a list such as "0,i:{0-3},1/2/0", each once, and returns an outcome. They
 * must be in the status document. With NULL for that, any number that a GPU could have passes.
 */
int entity_list_parse(struct invocation *run, const char *list, const struct doc_status *status,
                      entity_refs *entities);

/* Whether it may name more than whole GPUs, and so needs a status document from read_layout. */
bool entity_list_names_parts(const char *list);

/* Appends the ids of a list such as "150,155", and returns an outcome. */
int field_list_parse(struct invocation *run, const char *list, integer_array *ids);

/* An entity of the status document. */
struct listed_entity {
    struct entity_ref ref;
    unsigned path[3]; /* its GPU's id, then NVML's numbers down to its own */
    const char *uuid; /* or "" */
    const struct doc_gpu *gpu;
    const struct doc_sources *sources; /* of the GPU or GPU instance that it is read through */
};
typedef ARRAY_OF(struct listed_entity) listed_entities;

/* Each comes before its parts. They last as long as both the arena and the document. */
listed_entities entities_of(struct arena *arena, const struct doc_status *status);

/* NULL if it is not there. */
const struct listed_entity *entity_find(const listed_entities *listed, struct entity_ref ref);
bool has_entity(const entity_refs *entities, struct entity_ref ref);

struct entity_title {
    char text[32];
};

/* "GPU 0" or "GPU_I 3", as in DCGM's tables. */
struct entity_title entity_title(struct entity_ref ref);
