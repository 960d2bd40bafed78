/* What the verbs of `warpgauge counters` print. Each sets only its own members. */
#pragma once

#include "base/optional.h"
#include "base/reason.h"

struct catalog_size {
    enum status status;
    const char *reason; /* unless it is STATUS_OK */
    struct optional_integer metrics;
};

struct listed_chip {
    const char *chip;
    text_array products;
    struct catalog_size sampling, ranges;
};

struct listed_sub_metric {
    const char *suffix, *unit;
};

struct listed_metric {
    const char *name, *type, *unit, *hardware_unit, *description;

    /* Only `describe` has these. */
    const char *full_name;
    struct optional_integer passes;
    ARRAY_OF(struct listed_sub_metric) sub_metrics;
};

struct listed_term {
    const char *metric;
    double weight;
};

struct listed_field {
    unsigned id;
    const char *name, *reason;
    enum status status;
    ARRAY_OF(struct listed_term) terms;
};

struct listed_set {
    text_array metrics;
    bool may_overflow;
    integer_array fields;
};

struct multi_pass_metric {
    const char *metric;
    size_t passes;
};

struct counters_report {
    struct arena arena;
    unsigned version;
    bool simulated;
    const char *chip, *purpose;
    ARRAY_OF(struct listed_chip) chips;
    ARRAY_OF(struct listed_metric) metrics;
    ARRAY_OF(struct listed_field) fields;
    ARRAY_OF(struct listed_set) sets;
    size_t passes;
    ARRAY_OF(struct multi_pass_metric) multi_pass;
    text_array columns;
    const char *omitted;
};

struct schema;
extern const struct schema chips_schema, metrics_schema, split_schema, field_plan_schema,
    recording_plan_schema;
