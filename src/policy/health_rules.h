/* What field values say about a GPU. A rule is one row. */
#pragma once

#include "base/clock.h"
#include "policy/health.h"
#include "xid/catalog.h"

#define MINUTE (60 * SECOND)

enum rule_test {
    TEST_AT_LEAST,
    TEST_EXACTLY,
    TEST_BITS_EXACTLY, /* this and the next judge the value masked by `bits` */
    TEST_BITS_AT_LEAST,
    TEST_GROWS,
    TEST_GROWS_TOO_FAST_FOR_PCIE,
    TEST_LINK_DROPPED, /* a bit that was once set is not */
    TEST_UNREADABLE,
};

/* The rules for one field stand together, and only the first that holds is reported. */
struct rule {
    uint16_t field;
    uint16_t addend; /* another field, added to the first */
    uint16_t bits;
    bool survives_reset;
    enum rule_test test;
    double bound;      /* for growth, the least value at which it counts */
    double rises_over; /* for growth: by more than this within the window */
    int64_t window_ns;
    enum health_level level;
    enum health_system system;
    enum xid_remedy remedy;
    const char *code;
    const char *text;
};

enum {
    RULE_COUNT = 48
};

const struct rule *health_rule(size_t index);
