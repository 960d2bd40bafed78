/* A report is held in the shape of its own JSON. */
#include "compat/dcgmi/layout.h"

#include "codec/json_text.h"
#include "compat/dcgmi/notes.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static json_t *text_new(const char *text)
{
    return text[0] != '\0' ? json_text(text) : json_string("");
}

static json_t *member_or_new(json_t *object, const char *key, json_t *(*make)(void))
{
    if (json_object_get(object, key) == NULL)
        json_object_set_new_nocheck(object, key, make());
    return json_object_get(object, key);
}

json_t *report_new(void)
{
    return json_pack("{s{}}", "body");
}

void report_title(json_t *report, const char *format, ...)
{
    char title[256];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(title, sizeof(title), format, arguments);
    va_end(arguments);
    json_array_append_new(member_or_new(report, "header", json_array), text_new(title));
}

json_t *node_add(json_t *parent, const char *key, const char *value)
{
    const char *list = json_object_get(parent, "body") != NULL ? "body" : "children";
    json_t *node = member_or_new(member_or_new(parent, list, json_object), key, json_object);

    if (value != NULL)
        json_object_set_new(node, "value", text_new(value));
    return node;
}

json_t *node_add_number(json_t *parent, const char *key, json_int_t value)
{
    char text[24];

    snprintf(text, sizeof(text), "%" JSON_INTEGER_FORMAT, value);
    return node_add(parent, key, text);
}

void node_continue(json_t *node, const char *line)
{
    json_array_append_new(member_or_new(node, "overflow", json_array), text_new(line));
}

static void start_line(int depth)
{
    putchar('\n');
    print_repeated('\t', depth);
}

static void print_value(json_t *value, int depth);

static int compare_keys(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void print_member(const char *key, json_t *value, int depth)
{
    json_t *name = text_new(key);

    start_line(depth);
    print_value(name, depth);
    json_decref(name);
    fputs(" : ", stdout);
    if (json_object_size(value) + json_array_size(value) > 0)
        start_line(depth);
    print_value(value, depth);
}

static void print_members(json_t *object, int depth)
{
    const char **keys = xcalloc(json_object_size(object), sizeof(const char *));
    size_t count = 0;

    for (void *at = json_object_iter(object); at != NULL; at = json_object_iter_next(object, at))
        keys[count++] = json_object_iter_key(at);
    qsort(keys, count, sizeof(const char *), compare_keys);
    for (size_t i = 0; i < count; i++) {
        fputs(i > 0 ? "," : "", stdout);
        print_member(keys[i], json_object_get(object, keys[i]), depth);
    }
    free(keys);
}

static void print_items(json_t *array, int depth)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        fputs(i > 0 ? "," : "", stdout);
        start_line(depth);
        print_value(json_array_get(array, i), depth);
    }
}

/* Scripts read this with grep and awk too, so its white space is part of the format. */
static void print_value(json_t *value, int depth)
{
    bool is_object = json_is_object(value);

    if (json_object_size(value) + json_array_size(value) == 0) {
        json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
        return;
    }
    putchar(is_object ? '{' : '[');
    (is_object ? print_members : print_items)(value, depth + 1);
    start_line(depth);
    putchar(is_object ? '}' : ']');
}

void report_print_json(json_t *report)
{
    notes_drop();
    print_value(report, 0);
    putchar('\n');
    json_decref(report);
}

void print_lead_line(bool as_json, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (!as_json)
        vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
}
