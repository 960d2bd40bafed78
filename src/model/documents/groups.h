/* Groups and field groups, as they are listed. docs/guides/jobs.md says what each member means. */
#pragma once

#include "base/optional.h"
#include "model/entity.h"

typedef ARRAY_OF(struct entity_ref) entity_refs;

struct doc_group {
    int64_t id;
    const char *name;
    integer_array gpus;
    entity_refs entities;       /* the members that are parts of GPUs */
    text_array absent;          /* the UUIDs of the GPUs that are not there now */
    text_array absent_entities; /* likewise for the parts */
    int64_t health_mask;
    struct optional_integer owner; /* unknown for the operators */
};
typedef ARRAY_OF(struct doc_group) doc_groups;

struct doc_field_group {
    int64_t id;
    const char *name;
    integer_array fields;
    struct optional_integer owner;
};
typedef ARRAY_OF(struct doc_field_group) doc_field_groups;
