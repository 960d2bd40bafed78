/* The kinds of record in the state file, and the check of what a file holds. */
#pragma once

#include "codec/codec.h"

struct record_kind {
    const char *name;
    const struct schema *schema;
    size_t size;                                         /* of the struct that the schema is for */
    bool (*is_sound)(const char *key, const void *body); /* beyond what the schema asks; or NULL */
    size_t limit;                                        /* on those that are made; or 0 */
    bool is_fetched;                                     /* too large to load at the start */
    const struct record_kind *lost_as; /* a lost one leaves an empty one of that kind; or NULL */
};

/* `kinds` ends in NULL. So is the result for another name. */
const struct record_kind *record_kind_named(const struct record_kind *const *kinds,
                                            const char *name);

/* The struct, in the arena; or NULL if the record is not such as an engine writes. */
void *record_read(const struct record_kind *kind, const char *key, const char *text,
                  struct arena *arena);

/* A later release's kind, which is NULL here, only has to be an object. */
bool record_is_sound(const struct record_kind *kind, const char *key, const char *text);

struct record {
    const struct record_kind *kind;
    const char *key;
    const void *body;
};

/* What a file held, the least recently written first. Starts zeroed. */
struct record_set {
    struct arena arena;
    ARRAY_OF(struct record) list;
};

/* False if the record is not sound. */
bool record_set_add(struct record_set *set, const struct record_kind *kind, const char *key,
                    const char *text);
bool record_set_check_counts(const struct record_set *set, const struct record_kind *const *kinds,
                             struct buffer *error);
const void *record_set_find(const struct record_set *set, const struct record_kind *kind,
                            const char *key); /* the body, or NULL */
void record_set_clear(struct record_set *set);
