/* Values that may be absent. Zeroed memory is absent, never 0. */
#pragma once

#include "base/arena.h"

struct optional_integer {
    bool known;
    int64_t value;
};

struct optional_real {
    bool known;
    double value;
};

static inline struct optional_integer integer_if(bool known, int64_t value)
{
    return (struct optional_integer){known, known ? value : 0};
}

static inline struct optional_real real_if(bool known, double value)
{
    return (struct optional_real){known, known ? value : 0};
}

/* A number or a text, such as a field's value or the name of a GPU. */
struct scalar {
    enum scalar_kind {
        SCALAR_NONE,
        SCALAR_INTEGER,
        SCALAR_REAL,
        SCALAR_TEXT,
    } kind;
    union {
        int64_t integer;
        double real;
        const char *text;
    };
};

typedef ARRAY_OF(struct scalar) scalar_array;
typedef ARRAY_OF(const char *) text_array;
typedef ARRAY_OF(int64_t) integer_array;

static inline struct scalar scalar_integer(int64_t integer)
{
    return (struct scalar){SCALAR_INTEGER, .integer = integer};
}

static inline struct scalar scalar_real(double real)
{
    return (struct scalar){SCALAR_REAL, .real = real};
}

static inline struct scalar scalar_text(const char *text)
{
    return (struct scalar){SCALAR_TEXT, .text = text};
}

static inline struct optional_real scalar_number(struct scalar scalar)
{
    if (scalar.kind == SCALAR_INTEGER)
        return real_if(true, (double)scalar.integer);
    return scalar.kind == SCALAR_REAL ? real_if(true, scalar.real) : real_if(false, 0);
}
