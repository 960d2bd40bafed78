/* The self-test's report. docs/guides/selftest.md says what each member means. */
#pragma once

#include "model/documents/common.h"

enum {
    SELFTEST_FORMAT = 1
};

/* In the order in which one outweighs another. The names are public. */
enum result {
    RESULT_SKIPPED,
    RESULT_PASS,
    RESULT_ERROR, /* the test itself could not run */
    RESULT_FAIL,
    RESULT_COUNT
};

struct doc_check {
    const char *load, *field;
    enum result result;
    struct doc_reason *reason; /* only its status, text and remedy; NULL if it was measured */

    struct optional_real expected;
    double low, high, measured;
};

struct doc_source_test {
    const char *source;
    enum result result;
    ARRAY_OF(struct doc_check) checks;
};

struct doc_selftest {
    unsigned version;
    bool simulated;
    int gpu, sms;
    const char *uuid, *name;
    ARRAY_OF(struct doc_source_test) sources;
    enum result result;
};

const char *result_name(enum result result);
