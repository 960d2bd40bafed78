/* DCGM's groups of profiling fields. Here any fields can be watched together. */
#pragma once

#include "model/fields/field.h"
#include "model/source.h"

enum {
    METRIC_GROUP_COUNT = 3
};

/* Whether the field is in that group, and the source can measure it on such a GPU. */
bool metric_group_offers(unsigned group, const struct field *field, unsigned families,
                         enum source source);
