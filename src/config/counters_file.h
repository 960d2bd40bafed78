/* The counters file: which fields to export, under which names. */
#pragma once

#include "base/buffer.h"
#include "model/fields/field.h"

struct counter {
    const struct field *field;
    char name[FIELD_NAME_SIZE]; /* the file's choice of name, in its proper letter case */
    const char *type;           /* for the TYPE line; NULL for a label */
    char *help;                 /* valid UTF-8, not escaped; the field's own if the file has none */
    int64_t interval_ns;        /* between its readings; 0 for the exporter's interval */
    const char *interval_place; /* where the configuration file sets that, or NULL */
};

/* In ascending field id. No name occurs twice. */
struct counters {
    struct counter *rows;
    size_t count;
    struct buffer warnings; /* one a line, for the caller to log */
};

/* NULL on a mistake; `errors` then holds one "origin:line: cause" line for each. */
struct counters *counters_parse(const char *bytes, size_t length, const char *origin,
                                struct buffer *errors);
struct counters *counters_load(const char *path, struct buffer *errors);

/* A row that a file of another format holds. */
struct counter_record {
    const char *name, *type, *help;
    size_t line;
};
struct counters *counters_of_records(const struct counter_record *records, size_t count,
                                     const char *origin, struct buffer *errors);

struct counters *counters_copy(const struct counters *counters); /* without the warnings */
void counters_free(struct counters *counters);
