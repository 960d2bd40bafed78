#include "codec/json_text.h"

#include "base/arena.h"
#include "base/text.h"

#include <string.h>

json_t *json_text(const char *text)
{
    if (text == NULL || text[0] == '\0')
        return json_null();
    char *copy = xstrdup(text);
    text_make_printable(copy);
    json_t *string = json_string(copy);
    free(copy);
    return string;
}

const char *member_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text != NULL ? text : "";
}

bool member_is(const json_t *object, const char *key, const char *text)
{
    return strcmp(member_text(object, key), text) == 0;
}

const char *fragment_of(struct arena *arena, json_t *json)
{
    char *text = json_dumps(json, JSON_COMPACT);
    const char *copy = arena_text(arena, text);

    free(text);
    json_decref(json);
    return copy;
}
