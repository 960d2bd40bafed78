#include "outputs/prometheus/exposition.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void add_escaped(struct buffer *out, const char *text, bool in_quotes)
{
    const char *plain = text;

    while (*text != '\0') {
        size_t length = text_utf8_length(text);
        const char *escape = length == 0                 ? "\xef\xbf\xbd"
                             : *text == '\\'             ? "\\\\"
                             : *text == '\n'             ? "\\n"
                             : *text == '\r'             ? " "
                             : *text == '"' && in_quotes ? "\\\""
                                                         : NULL;
        if (escape == NULL) {
            text += length;
            continue;
        }
        buffer_append(out, plain, (size_t)(text - plain));
        buffer_add(out, escape);
        plain = ++text;
    }
    buffer_add(out, plain);
}

void labels_add(struct buffer *labels, const char *name, const char *value)
{
    if (labels->length > 0)
        buffer_add(labels, ",");
    buffer_add(labels, name);
    buffer_add(labels, "=\"");
    add_escaped(labels, value, true);
    buffer_add(labels, "\"");
}

void labels_add_number(struct buffer *labels, const char *name, int64_t value)
{
    char text[24];

    snprintf(text, sizeof(text), "%" PRId64, value);
    labels_add(labels, name, text);
}

/* Of the labels that the two lists start with. */
static int compare_names(const char *a, const char *b)
{
    size_t a_length = strcspn(a, "="), b_length = strcspn(b, "=");
    int order = memcmp(a, b, a_length < b_length ? a_length : b_length);

    return order != 0 ? order : (a_length > b_length) - (a_length < b_length);
}

static size_t label_length(const char *list)
{
    const char *at = list + strcspn(list, "\"") + 1;

    while (*at != '"')
        at += *at == '\\' ? 2 : 1;
    return (size_t)(at + 1 - list);
}

void labels_merge(struct buffer *labels, const char *first, const char *second, const char *third)
{
    const char *lists[] = {first ? first : "", second ? second : "", third ? third : ""};

    for (;;) {
        const char *next = NULL;
        for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
            if (*lists[i] != '\0' && (next == NULL || compare_names(lists[i], next) < 0))
                next = lists[i];
        }
        if (next == NULL)
            return;
        if (labels->length > 0)
            buffer_add(labels, ",");
        buffer_append(labels, next, label_length(next));
        for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
            if (*lists[i] == '\0' || compare_names(lists[i], next) != 0)
                continue;
            lists[i] += label_length(lists[i]);
            lists[i] += *lists[i] == ',';
        }
    }
}

void label_lists_free(struct label_lists *lists)
{
    for (size_t i = 0; i < lists->count; i++)
        buffer_free(&lists->items[i]);
    free(lists->items);
}

static void begin(struct metric_family *family)
{
    if (family->begun)
        return;
    buffer_printf(family->page, "# HELP %s ", family->name);
    add_escaped(family->page, family->help, false);
    buffer_printf(family->page, "\n# TYPE %s %s\n", family->name, family->type);
    family->begun = true;
}

void family_add_rows(struct metric_family *family, const struct buffer *rows)
{
    if (rows->length == 0)
        return;
    begin(family);
    buffer_append(family->page, rows->data, rows->length);
}

void family_row(struct metric_family *family, const struct buffer *labels,
                const struct buffer *more, const char *value_format, ...)
{
    struct buffer *page = family->page;
    const struct buffer *lists[] = {labels, more};
    bool any = false;
    char value[400]; /* the largest double, written out */
    va_list arguments;

    begin(family);
    buffer_add(page, family->name);
    for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
        if (lists[i] == NULL || lists[i]->length == 0)
            continue;
        buffer_add(page, any ? "," : "{");
        buffer_append(page, lists[i]->data, lists[i]->length);
        any = true;
    }
    va_start(arguments, value_format);
    vsnprintf(value, sizeof(value), value_format, arguments);
    va_end(arguments);
    buffer_add(page, any ? "} " : " ");
    buffer_add(page, value);
    buffer_add(page, "\n");
}
