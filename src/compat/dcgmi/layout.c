#include "compat/dcgmi/layout.h"

#include "base/text.h"
#include "codec/json_text.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum {
    INDENT = 3,
};

void print_repeated(char fill, int count)
{
    for (int i = 0; i < count; i++)
        putchar(fill);
}

void print_cell(const char *text, int width, int most)
{
    char *shown = xstrdup(text), *cut = shown;
    int length = 0;

    text_make_printable(shown);
    for (char *at = shown; *at != '\0'; at += text_utf8_length(at)) {
        if (length++ == most - 3)
            cut = at;
    }
    if (length > most) {
        memcpy(cut, "...", sizeof("..."));
        length = most;
    }
    fputs(shown, stdout);
    print_repeated(' ', width - length);
    free(shown);
}

static void print_rule(const struct column *columns, size_t count, char fill)
{
    for (size_t i = 0; i < count; i++) {
        putchar('+');
        print_repeated(fill, columns[i].width);
    }
    puts("+");
}

static void print_boxed(const char *text, int width, bool cut)
{
    fputs("| ", stdout);
    print_cell(text, width - 2, cut ? width - 2 : UNCUT);
    putchar(' ');
}

static void print_heading(const json_t *report, const struct column *columns, size_t count)
{
    const json_t *titles = json_object_get(report, "header");
    int width = -1;

    for (size_t i = 0; i < count; i++)
        width += columns[i].width + 1;
    print_rule(columns, count, '-');
    for (size_t i = 0; i < json_array_size(titles); i++) {
        print_boxed(json_string_value(json_array_get(titles, i)), width, false);
        puts("|");
    }
    if (titles != NULL)
        print_rule(columns, count, '=');
}

static size_t count_lines(const json_t *node)
{
    return 1 + json_array_size(json_object_get(node, "overflow"));
}

static const char *line_of(const json_t *node, size_t line)
{
    if (line == 0)
        return member_text(node, "value");
    if (line >= count_lines(node))
        return "";
    return json_string_value(json_array_get(json_object_get(node, "overflow"), line - 1));
}

/* NOLINTNEXTLINE(misc-no-recursion): the verbs, not their input, set the depth */
/* NOLINTNEXTLINE(misc-no-recursion): the trees are our own, and a few levels deep */
static void print_nodes(json_t *nodes, const struct column columns[2], int depth)
{
    const char *key;
    json_t *node;

    json_object_foreach(nodes, key, node) {
        char label[256];
        snprintf(label, sizeof(label), "%*s%s", INDENT * depth, depth > 0 ? "-> " : "", key);
        for (size_t line = 0; line < count_lines(node); line++) {
            print_boxed(line == 0 ? label : "", columns[0].width, false);
            print_boxed(line_of(node, line), columns[1].width, false);
            puts("|");
        }
        print_nodes(json_object_get(node, "children"), columns, depth + 1);
    }
}

void report_print_tree(json_t *report, int left, int right, bool as_json)
{
    const struct column columns[] = {{.width = left - 1}, {.width = right - 2}};

    if (as_json) {
        report_print_json(report);
        return;
    }
    print_heading(report, columns, 2);
    print_nodes(json_object_get(report, "body"), columns, 0);
    print_rule(columns, 2, '-');
    json_decref(report);
}

static void print_row(const json_t *row, const struct column *columns, size_t count)
{
    const json_t *cells = json_object_get(row, "children");

    for (size_t line = 0, lines = 1; line < lines; line++) {
        for (size_t i = 0; i < count; i++) {
            const json_t *cell = json_object_get(cells, columns[i].name);
            lines = count_lines(cell) > lines ? count_lines(cell) : lines;
            print_boxed(line_of(cell, line), columns[i].width, false);
        }
        puts("|");
    }
}

static void print_table(json_t *report, const struct column *columns, size_t count, bool ruled)
{
    size_t printed = 0;
    const char *key;
    json_t *row;

    print_heading(report, columns, count);
    for (size_t i = 0; i < count; i++)
        print_boxed(columns[i].name, columns[i].width, false);
    puts("|");
    print_rule(columns, count, '-');
    json_object_foreach(json_object_get(report, "body"), key, row) {
        if (ruled && printed++ > 0)
            print_rule(columns, count, '-');
        print_row(row, columns, count);
    }
    print_rule(columns, count, '-');
    json_decref(report);
}

void report_print_columns(json_t *report, const struct column *columns, size_t count, bool as_json)
{
    if (as_json)
        report_print_json(report);
    else
        print_table(report, columns, count, false);
}

void report_print_ruled(json_t *report, const struct column *columns, size_t count)
{
    print_table(report, columns, count, true);
}

void fixed_rule(struct fixed layout, char fill)
{
    print_rule((struct column[]){{.width = layout.left}, {.width = layout.right}}, 2, fill);
}

void fixed_border(struct fixed layout, char fill)
{
    print_rule(&(struct column){.width = layout.left + 1 + layout.right}, 1, fill);
}

void fixed_title(struct fixed layout, const char *title)
{
    print_boxed(title, layout.left + 1 + layout.right, true);
    puts("|");
}

void fixed_row(struct fixed layout, const char *key, const char *format, ...)
{
    char value[512];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(value, sizeof(value), format, arguments);
    va_end(arguments);
    print_boxed(key, layout.left, true);
    print_boxed(value, layout.right, true);
    puts("|");
}
