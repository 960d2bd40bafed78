/* Ids that are never used twice, so that a script's stale id cannot name someone else's group. */
#pragma once

#include "services/archive/archive.h"

struct numbering {
    const struct record_kind *kind;
    int64_t next;
};

/* Goes on from the ids that a file has given out. */
void numbering_take_up(struct numbering *numbering, const struct record_set *records);
int64_t numbering_take(struct numbering *numbering, struct archive *archive); /* commit after it */

/* For what ends with the engine, and so need not keep its id from the next one. */
int64_t numbering_take_unsaved(struct numbering *numbering, struct archive *archive);

struct key {
    char text[24];
};
struct key key_of(int64_t id);
