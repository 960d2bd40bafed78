/* A fault in the keys of a scenario. What is absent is left to the engine. */
#pragma once

#include "codec/codec.h"

struct fault_keys {
    const char *kind;
    const char *call, *until; /* or NULL */
    struct optional_integer code, count, field, instance;
    struct optional_real after, seconds, delay;
    bool lock;
};

extern const struct schema fault_keys_schema;
