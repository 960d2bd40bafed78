/* The sources of readings, and what every layer may know of each. */
#pragma once

#include "base/util.h"

/* One source on one entity, a GPU or a MIG instance, is a lane. */
enum source {
    SOURCE_NVML,
    SOURCE_GPM,
    SOURCE_PM,
    SOURCE_EVENTS, /* NVML's Xid events */
    SOURCE_COUNT
};

enum worker_kind {
    WORKER_NVML,
    WORKER_PM,
    WORKER_KINDS
};

struct source_row {
    const char *name;
    enum worker_kind worker;
    bool is_device; /* it says which GPU this is and whether it answers; the others wait for it */
    bool is_profiling;   /* it gives windows, believed only with evidence, and stops for a pause */
    bool takes_counters; /* it locks other profilers out, so only some watches may start it */
    bool only_listens;   /* it has no fields, and its calls wait for something to happen */
};

/* SOURCE_COUNT, which stands for no source, has a zeroed row. */
extern const struct source_row source_rows[SOURCE_COUNT + 1];

static inline const char *source_name(enum source source)
{
    return source_rows[source].name;
}

static inline enum worker_kind worker_kind_of(enum source source)
{
    return source_rows[source].worker;
}

const char *worker_kind_name(enum worker_kind kind);
