#include "kubernetes/list_page.h"

#include <string.h>

struct reader {
    const char *at, *end; /* a NUL is at the end */
    item_visitor *visit;
    void *context;
    struct buffer *next;
    bool has_items;
};

static bool skip(struct reader *reader, const char *token)
{
    reader->at += strspn(reader->at, " \t\r\n");
    if (strncmp(reader->at, token, strlen(token)) != 0)
        return false;
    reader->at += strlen(token);
    return true;
}

static json_t *read_value(struct reader *reader)
{
    json_error_t place;
    json_t *value = json_loadb(reader->at, (size_t)(reader->end - reader->at),
                               JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, &place);

    if (value != NULL)
        reader->at += place.position;
    return value;
}

static bool read_items(struct reader *reader)
{
    reader->has_items = true;
    if (skip(reader, "null"))
        return true;
    if (!skip(reader, "["))
        return false;
    if (skip(reader, "]"))
        return true;
    do {
        json_t *item = read_value(reader);

        if (item == NULL)
            return false;
        reader->visit(reader->context, item);
        json_decref(item);
    } while (skip(reader, ","));
    return skip(reader, "]");
}

static bool read_member(struct reader *reader)
{
    if (skip(reader, "\"items\""))
        return skip(reader, ":") && read_items(reader);

    json_t *key = read_value(reader);
    json_t *value = json_is_string(key) && skip(reader, ":") ? read_value(reader) : NULL;
    const char *next = json_string_value(json_object_get(value, "continue"));
    bool well = value != NULL;

    if (next != NULL && strcmp(json_string_value(key), "metadata") == 0)
        buffer_add(reader->next, next);
    json_decref(key);
    json_decref(value);
    return well;
}

bool list_page_read(const struct buffer *page, item_visitor *visit, void *context,
                    struct buffer *next)
{
    buffer_clear(next);
    if (page->length == 0)
        return false;

    struct reader reader = {page->data, page->data + page->length, visit, context, next, false};
    if (!skip(&reader, "{"))
        return false;
    do {
        if (!read_member(&reader))
            return false;
    } while (skip(&reader, ","));
    return skip(&reader, "}") && reader.has_items;
}
