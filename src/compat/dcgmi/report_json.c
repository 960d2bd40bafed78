#include "compat/dcgmi/report_json.h"

#include "codec/json_text.h"
#include "compat/dcgmi/layout.h"
#include "compat/dcgmi/notes.h"

#include <string.h>

static json_t *text_new(const char *text)
{
    return text[0] != '\0' ? json_text(text) : json_string("");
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

void print_json_document(json_t *document)
{
    notes_drop();
    print_value(document, 0);
    putchar('\n');
    json_decref(document);
}

static void set_lines(json_t *object, const char *key, const text_array *lines)
{
    if (lines->count > 0)
        json_object_set_new(object, key, json_array());
    FOR_EACH(line, *lines)
        json_array_append_new(json_object_get(object, key), text_new(*line));
}

/* NOLINTNEXTLINE(misc-no-recursion): the verbs, not their input, set the depth */
static json_t *children_of(const struct report_node *parent)
{
    json_t *children = json_object();

    FOR_EACH_NODE(child, parent) {
        json_t *node = json_object();
        if (child->value != NULL)
            json_object_set_new(node, "value", text_new(child->value));
        set_lines(node, "overflow", &child->overflow);
        if (child->first_child != NULL)
            json_object_set_new(node, "children", children_of(child));
        json_object_set_new_nocheck(children, child->key, node);
    }
    return children;
}

void report_print_json(struct report_node *report)
{
    json_t *document = json_pack("{so}", "body", children_of(report));

    set_lines(document, "header", &report->overflow);
    print_json_document(document);
    report_free(report);
}
