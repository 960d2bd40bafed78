/*
 * Which numbers a field can have. The store judges every value by this. A worker asks only to keep
 * a wild one out of what it remembers or averages.
 */
#pragma once

#include "model/fields/field.h"

bool field_can_have(const struct field *field, double value);

/* Brings a value that is at most `slack` outside 0 to `limit` inside. False if it is further. */
bool value_fit(double *value, double limit, double slack);

/* Forgives the little by which a measured mean can overshoot. False if it is impossible. */
bool mean_make_plausible(double limit, double *value);
