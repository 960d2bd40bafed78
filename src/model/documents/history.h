/* A stretch of the history, and the question that it answers. Times are seconds since 1970. */
#pragma once

#include "model/documents/common.h"

enum {
    HISTORY_FORMAT = 1,
    HISTORY_MOST_POINTS = 1500,
    HISTORY_MOST_NUMBERS = 150000, /* in one document */
    HISTORY_DAY_SECONDS = 86400,
    HISTORY_FULL_SECONDS = 600, /* for this long each second is kept */
};

/* Zeroed, it asks for everything of the last ten minutes. */
struct history_query {
    int64_t last; /* seconds up to `to`, in place of `from` */
    struct optional_real from, to;
    int64_t points, step;
    scalar_array gpus; /* numbers, UUIDs and bus ids */
    text_array columns;
};

typedef ARRAY_OF(double) number_array; /* NAN stands for no value */

struct doc_history_column {
    const char *key, *unit;
    number_array mean, min, max; /* the last two only with a step over 1 s */
};

struct doc_stretch {
    double from, to;
};

struct doc_process_stay {
    unsigned pid;
    const char *name;
    double from, to;
    struct optional_integer memory_bytes; /* the most that it had */
    struct optional_integer instance;
    const char *job, *pod_uid, *container_id;
};
typedef ARRAY_OF(struct doc_process_stay) doc_process_stays;

struct doc_series {
    unsigned gpu;
    const char *uuid, *name, *bus_id;
    struct optional_integer instance;
    const char *profile;
    ARRAY_OF(struct doc_history_column) columns;
    ARRAY_OF(struct doc_stretch) gaps;
    doc_process_stays processes;
};

struct doc_history {
    unsigned version;
    bool simulated, process_names;
    double time, start;
    int64_t step, count;
    ARRAY_OF(struct doc_series) series;
};
