/* From JSON to structs, with a sentence on whatever does not fit. */
#include "codec/schema.h"

#include <inttypes.h>
#include <string.h>

static void describe(const struct member *member, struct buffer *out)
{
    const struct value_type *type = member->type;

    if (member->holding != HELD_IN_ARRAY)
        buffer_printf(out, "must be %s", type->one);
    else if (member->most == 0)
        buffer_printf(out, "must be an array of %s", type->many);
    else if (member->fewest == 0)
        buffer_printf(out, "must be an array of up to %zu %s", member->most, type->many);
    else
        buffer_printf(out, "must be an array of %zu to %zu %s", member->fewest, member->most,
                      type->many);
    if (member->min != 0 || member->max != 0)
        buffer_printf(out, " from %" PRId64 " to %" PRId64, member->min, member->max);
    if (type == &type_chars)
        buffer_printf(out, " of up to %zu bytes", member->size - 1);
    for (unsigned i = 0; member->names != NULL && i < member->names->count; i++)
        buffer_printf(out, "%s%s", i == 0 ? " " : ", ", member->names->name(i));
}

/* Called on the way out of each object, so the keys come innermost first. */
static bool fail_at(struct decoder *decoder, const char *key)
{
    char inner[sizeof(decoder->key)];

    TEXT_COPY(inner, decoder->key);
    snprintf(decoder->key, sizeof(decoder->key), "%s%s%s", key, inner[0] != '\0' ? "." : "", inner);
    return false;
}

static bool decode_array(const struct member *member, const json_t *json, void *at,
                         struct decoder *decoder)
{
    size_t count = json_array_size(json);

    if (!json_is_array(json) ||
        (member->most > 0 && (count < member->fewest || count > member->most)))
        return false;
    struct any_array array = {arena_alloc(decoder->arena, count, member->size), count, count};
    memcpy(at, &array, sizeof(array));
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_array_get(json, i);
        if (json_is_null(item) && (!decoder->strict || member->type == &type_scalar))
            item = NULL;
        if (!member->type->decode(member, item, array.items + i * member->size, decoder))
            return false;
    }
    return true;
}

bool member_decode(const struct member *member, const json_t *json, void *at,
                   struct decoder *decoder)
{
    if (json_is_null(json) && !decoder->strict)
        json = NULL;
    if (json == NULL && member->required)
        return false;
    if (json == NULL && member->holding != HELD_DIRECTLY)
        return true;
    if (json == NULL && !member->type->has_absence)
        return member->omit;
    if (member->holding == HELD_IN_ARRAY)
        return decode_array(member, json, at, decoder);
    if (member->holding == HELD_BY_POINTER) {
        void *target = arena_alloc(decoder->arena, 1, member->size);
        memcpy(at, &target, sizeof(target));
        at = target;
    }
    return member->type->decode(member, json, at, decoder);
}

static bool has_key(const struct schema *schema, const char *key)
{
    for (size_t i = 0; i < schema->count; i++) {
        if (strcmp(member_key(&schema->members[i]), key) == 0)
            return true;
    }
    return false;
}

/* A misspelt "gpus" must not come to mean every GPU. */
static bool check_keys(const struct schema *schema, const json_t *json, struct decoder *decoder)
{
    const char *key;
    json_t *value;

    json_object_foreach((json_t *)json, key, value) {
        if (!has_key(schema, key)) {
            buffer_printf(&decoder->problem, "takes no \"%.80s\"", key);
            return false;
        }
    }
    return true;
}

bool schema_decode(const struct schema *schema, const json_t *json, void *out,
                   struct decoder *decoder)
{
    if (!json_is_object(json) || (decoder->strict && !check_keys(schema, json, decoder)))
        return false;
    for (size_t i = 0; i < schema->count; i++) {
        const struct member *member = &schema->members[i];
        bool merged = member->holding == HELD_MERGED;
        if (member_decode(member, merged ? json : json_object_get(json, member_key(member)),
                          (char *)out + member->offset, decoder))
            continue;
        if (decoder->problem.length == 0)
            describe(member, &decoder->problem);
        return !merged && fail_at(decoder, member_key(member));
    }
    return true;
}

void decoder_end(struct decoder *decoder, struct buffer *error)
{
    if (decoder->key[0] != '\0')
        buffer_printf(error, "\"%s\" ", decoder->key);
    if (decoder->problem.length > 0)
        buffer_add(error, decoder->problem.data);
    buffer_free(&decoder->problem);
}

bool codec_read(const struct schema *schema, const char *text, size_t length, struct arena *arena,
                void *out, struct buffer *error)
{
    struct decoder decoder = {.arena = arena};
    json_error_t mistake;
    json_t *json = json_loadb(text, length, 0, &mistake);
    bool fits = schema_decode(schema, json, out, &decoder);

    if (!json_is_object(json))
        buffer_add(error, json == NULL ? mistake.text : "it is not a JSON object");
    decoder_end(&decoder, error);
    json_decref(json);
    return fits;
}

void codec_copy(const struct schema *schema, const void *value, struct arena *arena, void *out)
{
    struct decoder decoder = {.arena = arena};
    json_t *json = schema_encode(schema, value);

    schema_decode(schema, json, out, &decoder);
    buffer_free(&decoder.problem);
    json_decref(json);
}
