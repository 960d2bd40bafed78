#include "model/fields/range.h"

#include <math.h>

/* Counters and their time base are not latched at the same instant. */
#define OVERSHOOT 0.05

bool field_can_have(const struct field *field, double value)
{
    if (field->limit == 0)
        return isfinite(value);
    return value >= (field->is_signed ? -field->limit : 0) && value <= field->limit;
}

bool value_fit(double *value, double limit, double slack)
{
    if (!(*value >= -slack && *value <= limit + slack))
        return false;
    *value = *value > 0 ? fmin(*value, limit) : 0;
    return true;
}

bool mean_make_plausible(double limit, double *value)
{
    double slack = limit <= 100 ? limit * OVERSHOOT : 0;

    return value_fit(value, limit != 0 ? limit : 1e18, slack);
}
