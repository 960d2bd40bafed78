/* Reading JSON with errors that name the file, the key path and the cause. */
#pragma once

#include "base/util.h"

#include <jansson.h>

/* A value and the way to it. At the top, `key` is the file's name. */
struct place {
    const struct place *parent;
    const char *key; /* NULL in an array */
    size_t index;
    json_t *value; /* NULL if absent */
};

/* Makes the top place, whose value the caller owns. It is NULL after a printed syntax error. */
struct place place_parse(const char *name, const char *text, size_t length);

struct place place_member(const struct place *object, const char *key);
struct place place_element(const struct place *array, size_t index);

/* Prints the error and returns false, as do the functions below on a bad value. */
bool place_fail(const struct place *place, const char *format, ...) PRINTF_LIKE(2, 3);

/* An object with no keys but these, at least one, which end with NULL. */
bool expect_object(const struct place *place, const char *const *keys);

/* These accept an absent value, and then leave *out alone. */
bool expect_array(const struct place *place, size_t limit);
bool read_number(const struct place *place, double min, double max, double *out);
bool read_integer(const struct place *place, int64_t min, int64_t max, int64_t *out);
bool read_flag(const struct place *place, bool *out);
bool read_text(const struct place *place, size_t limit_bytes, const char **out);
