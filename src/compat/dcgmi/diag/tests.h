/* DCGM's tests, and which of the check's tests does the work of each. */
#pragma once

#include "check/judge/request.h"

/* In the order in which they are shown. */
enum diag_test {
    DIAG_SOFTWARE,
    DIAG_CONTEXT,
    DIAG_MEMORY,
    DIAG_DIAGNOSTIC,
    DIAG_PCIE,
    DIAG_BANDWIDTH,
    DIAG_STRESS,
    DIAG_POWER,
    DIAG_MEMTEST,
    DIAG_TEST_COUNT
};

#define DIAG_BIT(test) (1U << (test))

struct diag_test_row {
    const char *name, *name_in_3; /* the second is that of DCGM 3.x */
    const char *category;
    unsigned level;  /* the lowest that has it; or 0 */
    unsigned checks; /* CHECK_BITs; a duration is for the first */
};

extern const struct diag_test_row diag_tests[DIAG_TEST_COUNT];

/* One of DCGM's that warpgauge does not have. */
struct lacking_test {
    const char *name;
    unsigned level;
    const char *instead;
};

/* Both take any letter case, and a space for an underscore. */
enum diag_test diag_test_named(const char *name);                /* or DIAG_TEST_COUNT */
const struct lacking_test *lacking_test_named(const char *name); /* or NULL */

unsigned diag_tests_of_level(unsigned level);

/* The names of the level's tests that warpgauge does not have, joined by commas; or "". */
const char *lacking_tests_of_level(struct arena *arena, unsigned level);
