/*
 * The samples of one field of one entity, as a watch has been given them. Unlike the store's own
 * history it has the blanks, the texts and each Xid, under times that only grow.
 */
#pragma once

#include "compat/wire/sample.h"

enum {
    SERIES_TEXTS = 8
};

/* Starts zeroed, but for the first three. */
struct series {
    struct entity_ref entity;
    const struct field *field;
    struct history_budget *budget;
    struct ring ring;
    struct stored_sample newest; /* even if the ring has no room; its time is 0 if there is none */
    char (*texts)[VALUE_TEXT_SIZE]; /* the last few that differ; a sample holds a text's number */
    int64_t text_count;
};

/* Its time must be after the newest's. Older samples than `keep_ns` go. */
void series_add(struct series *series, const struct wire_sample *sample, int64_t keep_ns);
void series_clear(struct series *series);

struct wire_sample series_newest(const struct series *series); /* or DCGM_ST_NO_DATA */

struct sample_cursor series_seek(const struct series *series, int64_t from_us);
bool series_next(const struct series *series, struct sample_cursor *cursor,
                 struct wire_sample *out);
