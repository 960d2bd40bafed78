/* The records of groups and field groups in the state file, and their limits. */
#pragma once

#include "services/archive/record.h"
#include "services/groups/lasting_name.h"

enum {
    MAX_GROUPS = 1024,
    MAX_GROUP_PARTS = 512,
    MAX_FIELD_GROUPS = 64,
    MAX_GROUP_FIELDS = 127,
    MAX_GROUP_NAME_BYTES = 255,
    LONGEST_SAVED_INTERVAL_MS = 86400000,
};

struct saved_group {
    const char *name;
    text_array uuids;
    ARRAY_OF(struct lasting_name) entities;
    integer_array awaited;
    int64_t health_mask, health_interval_ms, job_interval_ms;
    struct optional_integer owner;
};

struct saved_numbering {
    int64_t next;
};

/* A field group's record is a struct doc_field_group. */
extern const struct record_kind group_kind, field_group_kind, numbering_kind;

extern const struct schema lasting_name_schema;
