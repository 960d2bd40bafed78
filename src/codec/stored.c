#include "codec/stored.h"

#include "codec/schema.h"

#include <math.h>

#define LARGEST_INTEGER (INT64_C(1) << 62)
#define LARGEST_REAL 1e30

enum {
    DEEPEST_MEMBER = 8,
};

const struct schema any_object_schema = {0};

void stored_write(const struct schema *schema, const void *value, struct buffer *out)
{
    json_append(schema_encode(schema, value), JSON_COMPACT | JSON_REAL_PRECISION(15), out);
}

/* NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it */
static bool is_in_bounds(json_t *value, int depth)
{
    json_int_t integer = json_integer_value(value);
    bool fits = depth <= DEEPEST_MEMBER && integer > -LARGEST_INTEGER &&
                integer < LARGEST_INTEGER && fabs(json_real_value(value)) <= LARGEST_REAL;

    for (size_t i = 0; fits && i < json_array_size(value); i++)
        fits = is_in_bounds(json_array_get(value, i), depth + 1);
    for (void *at = json_object_iter(value); fits && at; at = json_object_iter_next(value, at))
        fits = is_in_bounds(json_object_iter_value(at), depth + 1);
    return fits;
}

bool stored_read(const struct schema *schema, const char *text, struct arena *arena, void *out)
{
    struct decoder decoder = {.arena = arena};
    json_t *json = json_loads(text, 0, NULL);
    bool fits = is_in_bounds(json, 0) && schema_decode(schema, json, out, &decoder);

    buffer_free(&decoder.problem);
    json_decref(json);
    return fits;
}
