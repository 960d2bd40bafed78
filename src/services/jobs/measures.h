/* What a job measures on each GPU, one row each. The keys are public, in reports and on disk. */
#pragma once

#include "model/fields/field.h"

enum measure_kind {
    MEASURE_GAUGE,
    MEASURE_PROFILING,
    MEASURE_ENERGY,
    MEASURE_ERRORS,
    MEASURE_THROTTLING,
    MEASURE_PROCESSES,
    MEASURE_XIDS,
};

struct measure {
    const char *key;
    enum measure_kind kind;
    unsigned field_id; /* 0 for the process list */
    double scale;      /* from the field's unit to the key's */
};

/* The rows that code refers to. Power comes before energy, which needs its sample. */
enum {
    ROW_POWER,
    ROW_ENERGY,
    ROW_PROCESSES,
    ROW_XIDS,
    MEASURE_COUNT = 30
};

extern const struct measure measures[MEASURE_COUNT];

const struct field *measure_field(const struct measure *measure);
