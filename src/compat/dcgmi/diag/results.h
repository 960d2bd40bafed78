/* A check's report, sorted into DCGM's tests. */
#pragma once

#include "compat/dcgmi/diag/plan.h"
#include "model/dcgm_errors.h"

/* In the order in which one outweighs another. */
enum diag_status {
    DIAG_SKIP,
    DIAG_PASS,
    DIAG_WARN,
    DIAG_FAIL,
};

/* Only a test's own row of the table says Warn. Elsewhere that is Fail. */
const char *diag_status_word(enum diag_status status, bool may_warn);

/* The checks within the software test. DCGM 3.x shows each as a test. */
enum software_part {
    PART_DENYLIST,
    PART_NVML,
    PART_CUDA,
    PART_PERMISSIONS,
    PART_PERSISTENCE,
    PART_VARIABLES,
    PART_REPAIRS,
    PART_GRAPHICS,
    PART_INFOROM,
    SOFTWARE_PART_COUNT
};

extern const char *const software_part_names[SOFTWARE_PART_COUNT];

struct diag_message {
    const char *text;
    const struct dcgm_error *error; /* NULL for a note */
    unsigned parts;                 /* in the software test, a bit for each that it concerns */
};

struct diag_result {
    struct optional_integer gpu; /* unknown for what concerns no GPU that the driver lists */
    enum diag_status status;
    ARRAY_OF(struct diag_message) messages;
};

struct diag_outcome {
    enum diag_test test;
    enum diag_status status;
    struct diag_result node;
    ARRAY_OF(struct diag_result) gpus;
};

/* It lasts as long as the report, whose arena holds it. */
struct diag_run {
    struct check_report *report;
    const char *error; /* why it could not start or finish; or NULL */
    ARRAY_OF(struct diag_outcome) tests;
    int outcome;
};

struct diag_run diag_results(const struct diag_plan *plan, struct check_report *report);
