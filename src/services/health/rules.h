/* What field values say about a GPU. A rule is one row. */
#pragma once

#include "base/clock.h"
#include "services/health/report.h"
#include "sources/nvidia/xid/catalog.h"

#define MINUTE (60 * SECOND)
#define SLOWDOWN_WINDOW_NS (2 * MINUTE)

enum rule_test {
    TEST_AT_LEAST,
    TEST_EXACTLY,
    TEST_BITS_EXACTLY, /* this and the next judge the value masked by `bits` */
    TEST_BITS_AT_LEAST,
    TEST_UNKNOWN_FLAG, /* a two-bit flag among `bits` is 3, which means nothing yet */
    TEST_ANY_BIT,      /* of `bits`; it holds for the window afterwards */
    TEST_GROWS,
    TEST_GROWS_TOO_FAST_FOR_PCIE,
    TEST_LINK_DROPPED, /* a bit that was once set is not; see link_verdict */
    TEST_UNREADABLE,
};

/* The rules for one field stand together. Of those for one system, only the first that holds is
 * reported. */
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
    RULE_COUNT = 63,
    RULE_FIELD_LIMIT = 2048, /* above the id of any rule's field */
    HEALTH_MAX_FIELDS = 56,
};

const struct rule *health_rule(size_t index);

/* The rule that a recovery action, from field 1523 or an Xid 154, falls under; NULL for none. */
const struct rule *health_rule_for_action(double action);

/* Whether a rule on a level, rather than on growth or links, holds for the value. */
bool rule_holds_for(const struct rule *rule, double value);

/* How often a field is read. An Xid has them all read at once. */
enum health_pace {
    PACE_WINDOW,   /* twice in a rule's window of a minute */
    PACE_SLOWDOWN, /* the same for the times held back, which cost as much as all the rest */
    PACE_WEAR,     /* it moves only with an Xid, or counts only once a link is down */
    PACE_HOURLY,
    PACE_COUNT
};

int64_t health_pace_ns(enum health_pace pace);
enum health_pace health_pace_of(unsigned field_id);

/* The device fields that health reads, in ascending id. */
size_t health_fields(const uint16_t **ids);

/* A bit of its own for each of those fields; 0 for any other. */
uint64_t health_field_bit(unsigned field_id);

/* The first rule on the field; NULL if it only helps to judge others. */
const struct rule *health_rule_on(unsigned field_id);
