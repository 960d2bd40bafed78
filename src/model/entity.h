/* The kinds of thing that have readings, one row each, and DCGM's way of naming one of them. */
#pragma once

#include "base/util.h"

/* A kind comes after its parent's. */
enum entity_kind {
    ENTITY_GPU,
    ENTITY_GPU_INSTANCE,
    ENTITY_COMPUTE_INSTANCE,
    ENTITY_LINK,
    ENTITY_KIND_COUNT
};

struct entity_kind_row {
    const char *name;        /* in JSON: "gpu_instance" */
    const char *noun;        /* in sentences: "GPU instance" */
    const char *prefixes[3]; /* before the colon in dcgmi's entity lists; the first is printed */
    const char *label;       /* in dcgmi's tables: "GPU_I" */
    const char *dmon_label;  /* "GPU-I" */
    unsigned dcgm_group;     /* dcgm_field_entity_group_t */
    enum entity_kind parent; /* its own kind if it has none */
};

const struct entity_kind_row *entity_kind_row(enum entity_kind kind);

/* These leave *kind alone if there is none. */
bool entity_kind_by_name(const char *name, enum entity_kind *kind);
bool entity_kind_by_dcgm_group(unsigned group, enum entity_kind *kind);

/* What follows a prefix, in any letter case, and its colon; NULL if the text starts with none. */
const char *entity_kind_by_prefix(const char *text, enum entity_kind *kind);

/* Whether `kind` is `outer`, or a part of it at any depth. */
bool entity_kind_is_within(enum entity_kind kind, enum entity_kind outer);

/* Ids are DCGM's, and at most INT32_MAX. Those of instances change with the MIG layout. */
struct entity_ref {
    enum entity_kind kind;
    unsigned id;
};

#define ENTITY_EVERY UINT32_MAX /* as an id in a watch: all of the kind */

static inline bool entity_ref_equal(struct entity_ref a, struct entity_ref b)
{
    return a.kind == b.kind && a.id == b.id;
}

/* A link's id packs its GPU's id, below 128, and its number on that GPU, as dcgm_link_t does. */
struct entity_ref entity_ref_of_link(unsigned gpu, unsigned number);
unsigned entity_link_gpu(struct entity_ref link);
unsigned entity_link_number(struct entity_ref link);

/* "0" for a GPU, a prefix and an id such as "i:3", or "gpu_link:GPU:NUMBER". */
bool entity_ref_parse(const char *text, struct entity_ref *ref);

enum {
    ENTITY_TEXT_SIZE = 32
};

/* "gpu:0", "instance:3", "compute_instance:1" or "gpu_link:0:2", which parse. Returns `text`. */
const char *entity_ref_format(struct entity_ref ref, char text[ENTITY_TEXT_SIZE]);
