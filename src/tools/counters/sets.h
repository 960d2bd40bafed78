/* The single-pass sets of a plan. */
#pragma once

#include "tools/counters/counters.h"

struct listed_set *counters_add_set(struct counters_report *report, const struct chip *chip,
                                    const char *const *metrics, size_t count);
void counters_print_sets(const struct counters_report *report);
