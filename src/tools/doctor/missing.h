/* Which fields are missing, and why. */
#pragma once

#include "model/documents/status.h"

struct missing_group {
    const struct doc_reason *reason;
    const char *names; /* "A, B" */
};
typedef ARRAY_OF(struct missing_group) missing_groups;

struct missing_list {
    const char *owner;
    missing_groups groups;
};

/* What has been printed, so that the like of it is only referred to. Starts zeroed. */
struct missing_record {
    struct arena arena;
    ARRAY_OF(struct missing_list) lists;
};

/* `owner` is what a later call would refer to, such as "GPU 0". */
void missing_print(struct missing_record *record, int indent, const char *owner,
                   const doc_fields *fields);
