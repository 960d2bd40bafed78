#include "tool/place.h"

#include "base/buffer.h"
#include "base/text.h"
#include "inject/whole_number.h"

#include <err.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* The parser's own words name a token, but seldom the mistake. */
static const char *advice_for(const json_error_t *error)
{
    switch (json_error_code(error)) {
    case json_error_invalid_syntax:
        return "; JSON has no comments, no NaN, and no comma before a closing bracket";
    case json_error_premature_end_of_input:
        return "; the text is empty or cut short";
    case json_error_invalid_utf8:
        return "; save it as UTF-8";
    default:
        return "";
    }
}

struct place place_parse(const char *name, const char *text, size_t length)
{
    json_error_t error;
    json_t *value = json_loadb(text, length, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &error);

    if (value == NULL) {
        text_make_printable(error.text);
        warnx("%s:%d:%d: not valid JSON: %s%s", name, error.line, error.column, error.text,
              advice_for(&error));
    }
    return (struct place){.key = name, .value = value};
}

struct place place_member(const struct place *object, const char *key)
{
    return (struct place){object, key, 0, json_object_get(object->value, key)};
}

struct place place_element(const struct place *array, size_t index)
{
    return (struct place){array, NULL, index, json_array_get(array->value, index)};
}

static void append_path(struct buffer *out, const struct place *place)
{
    const struct place *steps[16];
    size_t depth = 0;

    for (; place->parent != NULL && depth < ARRAY_LEN(steps); place = place->parent)
        steps[depth++] = place;
    buffer_printf(out, "%s%s", place->key, depth > 0 ? ": " : "");
    for (size_t i = depth; i-- > 0;) {
        if (steps[i]->key == NULL)
            buffer_printf(out, "[%zu]", steps[i]->index);
        else
            buffer_printf(out, "%s%s", i + 1 == depth ? "" : ".", steps[i]->key);
    }
}

bool place_fail(const struct place *place, const char *format, ...)
{
    struct buffer line = {0};
    char cause[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(cause, sizeof(cause), format, arguments);
    va_end(arguments);
    append_path(&line, place);
    buffer_printf(&line, ": %s", cause);
    text_make_printable(line.data);
    fprintf(stderr, "warpgauge-sim: %s\n", line.data);
    buffer_free(&line);
    return false;
}

bool expect_object(const struct place *place, const char *const *keys)
{
    const char *key;
    json_t *value;

    if (!json_is_object(place->value))
        return place_fail(place, "expected an object");
    json_object_foreach(place->value, key, value) {
        const char *nearest = keys[0];
        for (const char *const *known = keys + 1; *known != NULL; known++)
            if (text_distance(key, *known) < text_distance(key, nearest))
                nearest = *known;
        if (strcmp(key, nearest) != 0) {
            struct place member = place_member(place, key);
            return place_fail(&member, "unknown key; the nearest is \"%s\"", nearest);
        }
    }
    return true;
}

bool expect_array(const struct place *place, size_t limit)
{
    if (place->value == NULL ||
        (json_is_array(place->value) && json_array_size(place->value) <= limit))
        return true;
    return place_fail(place, "expected an array of at most %zu entries", limit);
}

bool read_number(const struct place *place, double min, double max, double *out)
{
    double number = json_number_value(place->value);

    if (place->value == NULL)
        return true;
    if (!json_is_number(place->value) || number < min || number > max)
        return place_fail(place, "expected a number from %g to %g", min, max);
    *out = number;
    return true;
}

bool read_integer(const struct place *place, int64_t min, int64_t max, int64_t *out)
{
    int64_t number;

    if (place->value == NULL)
        return true;
    if (!whole_number_of(place->value, &number) || number < min || number > max)
        return place_fail(place, "expected a whole number from %" PRId64 " to %" PRId64, min, max);
    *out = number;
    return true;
}

bool read_flag(const struct place *place, bool *out)
{
    if (place->value == NULL)
        return true;
    if (!json_is_boolean(place->value))
        return place_fail(place, "expected true or false");
    *out = json_is_true(place->value);
    return true;
}

bool read_text(const struct place *place, size_t limit_bytes, const char **out)
{
    if (place->value == NULL)
        return true;
    if (!json_is_string(place->value) || json_string_length(place->value) > limit_bytes)
        return place_fail(place, "expected a string of at most %zu bytes", limit_bytes);
    *out = json_string_value(place->value);
    return true;
}
