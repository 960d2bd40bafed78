/* From structs to JSON. */
#include "codec/schema.h"

#include <string.h>

static json_t *encode_array(const struct member *member, const void *at)
{
    struct any_array array;

    memcpy(&array, at, sizeof(array));
    if (array.items == NULL && member->omit)
        return NULL;
    json_t *json = json_array();
    for (size_t i = 0; array.items != NULL && i < array.count; i++) {
        json_t *item = member->type->encode(member, array.items + i * member->size);
        json_array_append_new(json, item != NULL ? item : json_null());
    }
    return json;
}

static bool is_zero(const char *bytes, size_t size)
{
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

json_t *member_encode(const struct member *member, const void *at)
{
    if (member->holding == HELD_IN_ARRAY)
        return encode_array(member, at);
    if (member->holding == HELD_BY_POINTER)
        memcpy(&at, at, sizeof(at));
    else if (member->omit && member->type->omits_zero && is_zero(at, member->size))
        return NULL;
    return at != NULL ? member->type->encode(member, at) : NULL;
}

json_t *schema_encode(const struct schema *schema, const void *value)
{
    json_t *object = json_object();

    for (size_t i = 0; i < schema->count; i++) {
        const struct member *member = &schema->members[i];
        json_t *json = member_encode(member, (const char *)value + member->offset);
        if (member->holding == HELD_MERGED)
            json_object_update_new(object, json);
        else if (json != NULL || !member->omit)
            json_object_set_new_nocheck(object, member_key(member),
                                        json != NULL ? json : json_null());
    }
    return object;
}

static int append_piece(const char *text, size_t length, void *out)
{
    buffer_append(out, text, length);
    return 0;
}

void json_append(json_t *json, size_t flags, struct buffer *out)
{
    json_dump_callback(json, append_piece, out, flags | JSON_ENCODE_ANY);
    json_decref(json);
}

void codec_write(const struct schema *schema, const void *value, struct buffer *out)
{
    json_append(schema_encode(schema, value), JSON_COMPACT, out);
}

void json_print(json_t *json, FILE *to)
{
    json_dumpf(json, to, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    fputc('\n', to);
    json_decref(json);
}

void codec_print(const struct schema *schema, const void *value, FILE *to)
{
    json_print(schema_encode(schema, value), to);
}
