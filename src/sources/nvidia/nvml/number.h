/* A number from the driver, on its way to being a field's value. */
#pragma once

#include "model/fields/field.h"
#include "model/fields/measurement.h"

#include <math.h>

/* Both forms, because a double cannot hold every count exactly. */
struct number {
    int64_t integer;
    double real;
};

static inline struct number from_unsigned(uint64_t value)
{
    return (struct number){value > INT64_MAX ? INT64_MAX : (int64_t)value, (double)value};
}

static inline struct number from_real(double value)
{
    return (struct number){fabs(value) < (double)INT64_MAX ? (int64_t)value : INT64_MAX, value};
}

static inline struct number from_signed(int64_t value)
{
    return (struct number){value, (double)value};
}

/* Scales the number and makes it the measurement's value. The store judges it. */
static inline void number_publish(struct number number, const struct field *field,
                                  struct measurement *out)
{
    if (field->scale != 0)
        number = from_real(number.real * field->scale);
    out->why.status = STATUS_OK;
    out->value.integer = number.integer;
    out->value.real = number.real;
}
