/* Maps, sets and tuples, and documents that are lists. */
#include "codec/schema.h"

static json_t *encode_pairs(const struct member *member, const void *value)
{
    json_t *object = json_object();

    (void)member;
    FOR_EACH(pair, *(const text_pairs *)value)
        json_object_set_new(object, pair->key, json_string(pair->value));
    return object;
}

static bool decode_pairs(const struct member *member, const json_t *json, void *value,
                         struct decoder *decoder)
{
    text_pairs *pairs = value;
    const char *key;
    json_t *text;

    (void)member;
    if (json_object_size(json) > 0)
        pairs->items = arena_alloc(decoder->arena, json_object_size(json), sizeof(*pairs->items));
    json_object_foreach((json_t *)json, key, text) {
        if (json_is_string(text))
            pairs->items[pairs->count++] =
                (struct text_pair){arena_text(decoder->arena, key),
                                   arena_text(decoder->arena, json_string_value(text))};
    }
    text_pairs_sort(pairs);
    return json_is_object(json);
}

static json_t *encode_set(const struct member *member, const void *value)
{
    json_t *object = json_object();

    (void)member;
    FOR_EACH(text, *(const text_array *)value)
        json_object_set_new(object, *text, json_true());
    return object;
}

static bool decode_set(const struct member *member, const json_t *json, void *value,
                       struct decoder *decoder)
{
    const char *key;
    json_t *ignored;

    (void)member;
    json_object_foreach((json_t *)json, key, ignored)
        *ARRAY_ADD(decoder->arena, (text_array *)value) = arena_text(decoder->arena, key);
    return json_is_object(json);
}

static json_t *encode_tuple(const struct member *member, const void *value)
{
    json_t *array = json_array();

    for (size_t i = 0; i < member->schema->count; i++) {
        const struct member *part = &member->schema->members[i];
        json_t *json = member_encode(part, (const char *)value + part->offset);
        json_array_append_new(array, json != NULL ? json : json_null());
    }
    return array;
}

static bool decode_tuple(const struct member *member, const json_t *json, void *value,
                         struct decoder *decoder)
{
    for (size_t i = 0; i < member->schema->count; i++) {
        const struct member *part = &member->schema->members[i];
        if (!member_decode(part, json_array_get(json, i), (char *)value + part->offset, decoder))
            return false;
    }
    return json_is_array(json);
}

static json_t *encode_exact_text(const struct member *member, const void *value)
{
    const char *text = *(const char *const *)value;

    (void)member;
    return text != NULL && text[0] != '\0' ? json_string(text) : NULL;
}

static bool decode_exact_text(const struct member *member, const json_t *json, void *value,
                              struct decoder *decoder)
{
    return type_text.decode(member, json, value, decoder);
}

/* clang-format off */
const struct value_type
    type_text_pairs = {encode_pairs, decode_pairs, "an object", "objects", false, true},
    type_text_set = {encode_set, decode_set, "an object", "objects", false, true},
    type_tuple = {encode_tuple, decode_tuple, "an array of fixed form", "arrays", false, true},
    type_exact_text = {encode_exact_text, decode_exact_text, "a string", "strings", true, false};
/* clang-format on */

/* Takes over the JSON. */
static size_t compact_size(json_t *json)
{
    size_t size = json_dumpb(json, NULL, 0, JSON_COMPACT);

    json_decref(json);
    return size;
}

size_t codec_size(const struct schema *schema, const void *value)
{
    return compact_size(schema_encode(schema, value));
}

size_t codec_size_of_pairs(text_pairs pairs)
{
    return compact_size(encode_pairs(NULL, &pairs));
}

void codec_write_list(const struct schema *schema, const void *items, size_t count, size_t size,
                      struct buffer *out)
{
    buffer_add(out, "[");
    for (size_t i = 0; i < count; i++) {
        buffer_add(out, i > 0 ? "," : "");
        codec_write(schema, (const char *)items + i * size, out);
    }
    buffer_add(out, "]");
}

void *codec_read_list(const struct schema *schema, const struct buffer *text, struct arena *arena,
                      size_t size, size_t *count)
{
    struct decoder decoder = {.arena = arena};
    json_t *json = json_loadb(text->data, text->length, 0, NULL);
    char *items = json_is_array(json) ? arena_alloc(arena, json_array_size(json), size) : NULL;

    *count = 0;
    for (size_t i = 0; items != NULL && i < json_array_size(json); i++) {
        if (schema_decode(schema, json_array_get(json, i), items + *count * size, &decoder))
            ++*count;
        else
            memset(items + *count * size, 0, size);
    }
    buffer_free(&decoder.problem);
    json_decref(json);
    return items;
}
