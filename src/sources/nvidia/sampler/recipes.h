/* Which hardware counters stand for each profiling field, chip by chip. */
#pragma once

#include "base/util.h"

#define CYCLES_METRIC "sys__cycles_elapsed.max"

enum family {
    FAMILY_TURING = 1 << 0,
    FAMILY_GA100 = 1 << 1,
    FAMILY_GA10X = 1 << 2,
    FAMILY_ADA = 1 << 3,
    FAMILY_HOPPER = 1 << 4,
    FAMILY_GB10X = 1 << 5,
    FAMILY_GB20X = 1 << 6,
    FAMILY_NEWER = 1 << 7,
};

enum {
    RECIPE_MAX_TERMS = 3,
    SLOT_BANKS = 2,
    SLOTS_PER_BANK = 4
};

/* The field is the weighted sum of its terms. */
struct recipe {
    uint16_t field_id;
    unsigned families;
    struct {
        const char *metric;
        double weight;
    } terms[RECIPE_MAX_TERMS];
};

enum family family_of_chip(const char *chip);
unsigned families_of_architecture(unsigned nvml_architecture); /* 0 if it cannot sample */

/* The next candidate after `previous`, best first; start with NULL. */
const struct recipe *recipe_next(unsigned field_id, unsigned families,
                                 const struct recipe *previous);

/* Why a field has no recipe, or no recipe that the chip accepts. */
const char *recipe_absence(unsigned field_id, unsigned families);

bool family_has_time_trigger(enum family family);

/* Adds what a metric takes of the wide counters of an SM's monitors. */
void metric_add_slots(const char *metric, enum family family, unsigned slots[SLOT_BANKS]);

/* The longest sample in which the metric's 32-bit counters cannot fill up. */
int64_t metric_longest_period_ns(const char *metric);

/* A count, however it is rolled up over the units, grows with the length of a sample, so it is
 * turned into a rate. */
bool metric_is_sum(const char *metric);
