#include "outputs/prometheus/exposition.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FEW_LABELS = 8
};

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

void labels_add(struct labels *labels, const char *name, const char *value)
{
    struct buffer *text = &labels->text;

    if (labels->count == labels->capacity) {
        labels->capacity = 2 * labels->capacity + FEW_LABELS;
        labels->spans = xrealloc(labels->spans, labels->capacity, sizeof(*labels->spans));
    }
    if (labels->count > 0)
        buffer_add(text, ",");
    size_t start = text->length;
    buffer_add(text, name);
    buffer_add(text, "=\"");
    add_escaped(text, value, true);
    buffer_add(text, "\"");
    labels->spans[labels->count++] = (struct label_span){start, strlen(name), text->length - start};
}

void labels_add_number(struct labels *labels, const char *name, int64_t value)
{
    char text[24];

    snprintf(text, sizeof(text), "%" PRId64, value);
    labels_add(labels, name, text);
}

void labels_clear(struct labels *labels)
{
    buffer_clear(&labels->text);
    labels->count = 0;
}

void labels_free(struct labels *labels)
{
    buffer_free(&labels->text);
    free(labels->spans);
    *labels = (struct labels){0};
}

/* The labels of a list that are still to be merged. */
struct label_cursor {
    const char *text;
    const struct label_span *span;
    size_t left;
};

static struct label_cursor cursor_of(const struct labels *labels)
{
    return labels != NULL ? (struct label_cursor){labels->text.data, labels->spans, labels->count}
                          : (struct label_cursor){0};
}

static int compare_names(const struct label_cursor *a, const struct label_cursor *b)
{
    size_t a_length = a->span->name_length, b_length = b->span->name_length;
    int order = memcmp(a->text + a->span->start, b->text + b->span->start,
                       a_length < b_length ? a_length : b_length);

    return order != 0 ? order : (a_length > b_length) - (a_length < b_length);
}

void labels_merge(struct buffer *row, const struct labels *first, const struct labels *second,
                  const struct labels *third)
{
    struct label_cursor lists[] = {cursor_of(first), cursor_of(second), cursor_of(third)};

    for (;;) {
        struct label_cursor next = {0};
        for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
            if (lists[i].left > 0 && (next.left == 0 || compare_names(&lists[i], &next) < 0))
                next = lists[i];
        }
        if (next.left == 0)
            return;
        if (row->length > 0)
            buffer_add(row, ",");
        buffer_append(row, next.text + next.span->start, next.span->length);
        for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
            if (lists[i].left > 0 && compare_names(&lists[i], &next) == 0) {
                lists[i].span++;
                lists[i].left--;
            }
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

void family_row(struct metric_family *family, const struct labels *labels,
                const struct labels *more, const char *value_format, ...)
{
    struct buffer *page = family->page;
    const struct labels *lists[] = {labels, more};
    bool any = false;
    char value[400]; /* the largest double, written out */
    va_list arguments;

    begin(family);
    buffer_add(page, family->name);
    for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
        if (lists[i] == NULL || lists[i]->count == 0)
            continue;
        buffer_add(page, any ? "," : "{");
        buffer_append(page, lists[i]->text.data, lists[i]->text.length);
        any = true;
    }
    va_start(arguments, value_format);
    vsnprintf(value, sizeof(value), value_format, arguments);
    va_end(arguments);
    buffer_add(page, any ? "} " : " ");
    buffer_add(page, value);
    buffer_add(page, "\n");
}

void family_merged_row(struct metric_family *family, const char *labels, const char *value)
{
    const char *pieces[] = {family->name, "{", labels, "} ", value, "\n"};

    begin(family);
    for (size_t i = 0; i < ARRAY_LEN(pieces); i++)
        buffer_add(family->page, pieces[i]);
}
