/* A positive number that the environment may give a test. */
#pragma once

#include "base/util.h"
#include "unit.h"

#include <stdlib.h>

static inline int64_t setting(const char *name, int64_t otherwise)
{
    const char *text = getenv(name);
    int64_t value = otherwise;

    if (text != NULL && !parse_integer(text, 1, INT64_MAX / 2, &value))
        fail_msg("%s must be a positive number, not \"%s\"", name, text);
    return value;
}
