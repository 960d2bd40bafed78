/* The single-pass sets of a plan, as JSON and as text. */
#pragma once

#include "tools/counters/counters.h"

json_t *counters_set_new(const struct chip *chip, const char *const *metrics, size_t count);
void counters_print_sets(const json_t *report);
