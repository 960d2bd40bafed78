/* Whole numbers in faults and scenarios, which some programs write as 2.0. */
#pragma once

#include "base/util.h"

#include <jansson.h>
#include <math.h>

static inline bool whole_number_of(const json_t *value, int64_t *out)
{
    double real = json_real_value(value);
    bool exact = json_is_real(value) && fabs(real) <= 0x1p53 && real == floor(real);

    *out = exact ? (int64_t)real : json_integer_value(value);
    return exact || json_is_integer(value);
}
