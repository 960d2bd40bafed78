/* Each kind of value, in both directions. A type that has absence is also given NULL to decode. */
#include "codec/json_text.h"
#include "codec/schema.h"

#include <stdlib.h>
#include <string.h>

static json_t *encode_bool(const struct member *member, const void *value)
{
    (void)member;
    return json_boolean(*(const bool *)value);
}

static bool decode_bool(const struct member *member, const json_t *json, void *value,
                        struct decoder *decoder)
{
    (void)member;
    (void)decoder;
    *(bool *)value = json_is_true(json);
    return json == NULL || json_is_boolean(json);
}

static bool is_integer_in_range(const struct member *member, const json_t *json)
{
    json_int_t number = json_integer_value(json);

    return json_is_integer(json) && ((member->min == 0 && member->max == 0) ||
                                     (number >= member->min && number <= member->max));
}

static int64_t load_integer(const struct member *member, const void *value)
{
    if (member->size == sizeof(int64_t))
        return *(const int64_t *)value;
    if (member->size == sizeof(uint16_t))
        return *(const uint16_t *)value;
    if (member->type == &type_signed)
        return *(const int32_t *)value;
    return *(const uint32_t *)value;
}

static json_t *encode_integer(const struct member *member, const void *value)
{
    return json_integer(load_integer(member, value));
}

static bool decode_integer(const struct member *member, const json_t *json, void *value,
                           struct decoder *decoder)
{
    int64_t number = json_integer_value(json);

    (void)decoder;
    if (member->size == sizeof(int64_t))
        *(int64_t *)value = number;
    else if (member->size == sizeof(uint16_t))
        *(uint16_t *)value = (uint16_t)number;
    else
        *(uint32_t *)value = (uint32_t)number;
    return is_integer_in_range(member, json) && load_integer(member, value) == number &&
           (number >= 0 || member->type == &type_signed);
}

static json_t *encode_real(const struct member *member, const void *value)
{
    (void)member;
    return json_real(*(const double *)value);
}

static bool decode_real(const struct member *member, const json_t *json, void *value,
                        struct decoder *decoder)
{
    (void)member;
    (void)decoder;
    *(double *)value = json_number_value(json);
    return json_is_number(json);
}

static json_t *encode_optional_integer(const struct member *member, const void *value)
{
    const struct optional_integer *optional = value;

    (void)member;
    return optional->known ? json_integer(optional->value) : NULL;
}

static bool decode_optional_integer(const struct member *member, const json_t *json, void *value,
                                    struct decoder *decoder)
{
    (void)decoder;
    *(struct optional_integer *)value = integer_if(json != NULL, json_integer_value(json));
    return json == NULL || is_integer_in_range(member, json);
}

static json_t *encode_optional_real(const struct member *member, const void *value)
{
    const struct optional_real *optional = value;

    (void)member;
    return optional->known ? json_real(optional->value) : NULL;
}

static bool decode_optional_real(const struct member *member, const json_t *json, void *value,
                                 struct decoder *decoder)
{
    (void)member;
    (void)decoder;
    *(struct optional_real *)value = real_if(json != NULL, json_number_value(json));
    return json == NULL || json_is_number(json);
}

/* A verbatim text that is not UTF-8 becomes null, which a request's reader refuses. */
static json_t *encode_chars(const struct member *member, const void *value)
{
    const char *text = value;

    if (text == NULL || (text[0] == '\0' && !member->verbatim))
        return NULL;
    json_t *json = member->verbatim ? json_string(text) : json_text(text);
    return json != NULL ? json : json_null();
}

static bool decode_chars(const struct member *member, const json_t *json, void *value,
                         struct decoder *decoder)
{
    (void)decoder;
    text_copy(value, member->size, json_is_string(json) ? json_string_value(json) : "");
    return json == NULL || (json_is_string(json) && json_string_length(json) < member->size);
}

static json_t *encode_text(const struct member *member, const void *value)
{
    return encode_chars(member, *(const char *const *)value);
}

static bool decode_text(const struct member *member, const json_t *json, void *value,
                        struct decoder *decoder)
{
    (void)member;
    *(const char **)value = arena_text(decoder->arena, json_string_value(json));
    return json == NULL || json_is_string(json);
}

static json_t *encode_scalar(const struct member *member, const void *value)
{
    const struct scalar *scalar = value;

    if (scalar->kind == SCALAR_INTEGER)
        return json_integer(scalar->integer);
    if (scalar->kind == SCALAR_REAL)
        return json_real(scalar->real);
    if (scalar->kind == SCALAR_NONE)
        return NULL;
    json_t *json = encode_chars(member, scalar->text);
    return json != NULL ? json : json_null();
}

static bool decode_scalar(const struct member *member, const json_t *json, void *value,
                          struct decoder *decoder)
{
    struct scalar *scalar = value;

    (void)member;
    if (json_is_integer(json))
        *scalar = scalar_integer(json_integer_value(json));
    else if (json_is_real(json))
        *scalar = scalar_real(json_real_value(json));
    else if (json_is_string(json))
        *scalar = scalar_text(arena_text(decoder->arena, json_string_value(json)));
    return json == NULL || scalar->kind != SCALAR_NONE;
}

static json_t *encode_enum(const struct member *member, const void *value)
{
    unsigned number = *(const unsigned *)value;

    return number < member->names->count ? json_string(member->names->name(number)) : NULL;
}

static bool decode_enum(const struct member *member, const json_t *json, void *value,
                        struct decoder *decoder)
{
    const struct enum_names *names = member->names;
    const char *name = json_string_value(json);

    for (unsigned number = 0; name != NULL && number < names->count; number++) {
        *(unsigned *)value = number;
        if (strcmp(name, names->name(number)) == 0)
            return true;
    }
    *(unsigned *)value = json == NULL ? names->count : names->unknown;
    return json == NULL || (name != NULL && !decoder->strict);
}

static json_t *encode_object(const struct member *member, const void *value)
{
    return schema_encode(member->schema, value);
}

static bool decode_object(const struct member *member, const json_t *json, void *value,
                          struct decoder *decoder)
{
    return schema_decode(member->schema, json, value, decoder);
}

static json_t *encode_fragment(const struct member *member, const void *value)
{
    const char *text = *(const char *const *)value;

    (void)member;
    return text != NULL ? json_loads(text, JSON_DECODE_ANY, NULL) : NULL;
}

static bool decode_fragment(const struct member *member, const json_t *json, void *value,
                            struct decoder *decoder)
{
    char *text = json_dumps(json, JSON_COMPACT | JSON_ENCODE_ANY);

    (void)member;
    *(const char **)value = arena_text(decoder->arena, text);
    free(text);
    return true;
}

/* clang-format off */
const struct value_type
    type_bool = {encode_bool, decode_bool, "true or false", "true or false", true, true},
    type_signed = {encode_integer, decode_integer, "a whole number", "whole numbers", false, true},
    type_unsigned = {encode_integer, decode_integer, "a whole number", "whole numbers", false, true},
    type_real = {encode_real, decode_real, "a number", "numbers", false, true},
    type_optional_integer = {encode_optional_integer, decode_optional_integer, "a whole number",
                             "whole numbers", true, false},
    type_optional_real = {encode_optional_real, decode_optional_real, "a number", "numbers", true,
                          false},
    type_chars = {encode_chars, decode_chars, "a string", "strings", true, false},
    type_text = {encode_text, decode_text, "a string", "strings", true, false},
    type_scalar = {encode_scalar, decode_scalar, "a number or a string", "numbers or strings", true,
                   false},
    type_enum = {encode_enum, decode_enum, "one of", "names from", true, false},
    type_object = {encode_object, decode_object, "an object", "objects", false, true},
    type_fragment = {encode_fragment, decode_fragment, "JSON", "values", true, false};
/* clang-format on */
