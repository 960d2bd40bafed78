/* Ids that are never used twice, so that a script's stale id cannot name someone else's group. */
#pragma once

#include "jobs/archive.h"

struct numbering {
    const char *kind;
    int64_t next;
};

struct numbering numbering_restore(const json_t *records, const char *kind, int64_t first);
int64_t numbering_take(struct numbering *numbering, struct archive *archive); /* commit after it */

struct key {
    char text[24];
};
struct key key_of(int64_t id);
