#include "services/workloads/kubernetes/list_page.h"

#include "base/json_size.h"

#include <string.h>

struct reader {
    const char *at, *end; /* a NUL is at the end */
    item_visitor *visit;
    void *context;
    struct buffer *next;
    bool has_items, too_large;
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
    size_t length = (size_t)(reader->end - reader->at);
    json_error_t place;

    reader->too_large = json_count_values(reader->at, length) > MAX_OBJECT_VALUES;
    if (reader->too_large)
        return NULL;
    json_t *value = json_loadb(reader->at, length,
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

static bool read_page(struct reader *reader)
{
    if (!skip(reader, "{"))
        return false;
    do {
        if (!read_member(reader))
            return false;
    } while (skip(reader, ","));
    return skip(reader, "}") && reader->has_items;
}

bool list_page_read(const struct buffer *page, item_visitor *visit, void *context,
                    struct buffer *next, struct buffer *error)
{
    const char *text = page->length > 0 ? page->data : "";
    struct reader reader = {text, text + page->length, visit, context, next, false, false};

    buffer_clear(next);
    if (read_page(&reader))
        return true;
    if (reader.too_large)
        buffer_printf(error, "an object in the API server's reply holds more than %d values",
                      MAX_OBJECT_VALUES);
    else
        buffer_add(error, "the API server's reply is not a list");
    return false;
}
