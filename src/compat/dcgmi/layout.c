#include "compat/dcgmi/layout.h"

#include "base/text.h"
#include "compat/dcgmi/report_json.h"

#include <stdarg.h>
#include <stdio.h>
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

static void print_heading(const struct report_node *report, const struct column *columns,
                          size_t count)
{
    int width = -1;

    for (size_t i = 0; i < count; i++)
        width += columns[i].width + 1;
    print_rule(columns, count, '-');
    FOR_EACH(title, report->overflow) {
        print_boxed(*title, width, false);
        puts("|");
    }
    if (report->overflow.count > 0)
        print_rule(columns, count, '=');
}

/* A row may lack a cell, which is then NULL. */
static size_t count_lines(const struct report_node *node)
{
    return node != NULL ? 1 + node->overflow.count : 0;
}

static const char *line_of(const struct report_node *node, size_t line)
{
    if (line >= count_lines(node))
        return "";
    if (line > 0)
        return node->overflow.items[line - 1];
    return node->value != NULL ? node->value : "";
}

/* NOLINTNEXTLINE(misc-no-recursion): the verbs, not their input, set the depth */
static void print_node(const struct report_node *node, const struct column columns[2], int depth)
{
    char label[256];

    snprintf(label, sizeof(label), "%*s%s", INDENT * depth, depth > 0 ? "-> " : "", node->key);
    for (size_t line = 0; line < count_lines(node); line++) {
        print_boxed(line == 0 ? label : "", columns[0].width, false);
        print_boxed(line_of(node, line), columns[1].width, false);
        puts("|");
    }
    FOR_EACH_NODE(child, node)
        print_node(child, columns, depth + 1);
}

static void print_tree(struct report_node *report, int left, int right, bool ruled)
{
    const struct column columns[] = {{.width = left - 1}, {.width = right - 2}};

    print_heading(report, columns, 2);
    FOR_EACH_NODE(node, report) {
        if (ruled && node != report->first_child)
            print_rule(columns, 2, '-');
        print_node(node, columns, 0);
    }
    print_rule(columns, 2, '-');
    report_free(report);
}

void report_print_tree(struct report_node *report, int left, int right, bool as_json)
{
    if (as_json)
        report_print_json(report);
    else
        print_tree(report, left, right, false);
}

void report_print_ruled_tree(struct report_node *report, int left, int right)
{
    print_tree(report, left, right, true);
}

static void print_row(const struct report_node *row, const struct column *columns, size_t count)
{
    for (size_t line = 0, lines = 1; line < lines; line++) {
        for (size_t i = 0; i < count; i++) {
            const struct report_node *cell = node_find(row, columns[i].name);
            lines = count_lines(cell) > lines ? count_lines(cell) : lines;
            print_boxed(line_of(cell, line), columns[i].width, false);
        }
        puts("|");
    }
}

static void print_table(struct report_node *report, const struct column *columns, size_t count,
                        bool ruled)
{
    print_heading(report, columns, count);
    for (size_t i = 0; i < count; i++)
        print_boxed(columns[i].name, columns[i].width, false);
    puts("|");
    print_rule(columns, count, '-');
    FOR_EACH_NODE(row, report) {
        if (ruled && row != report->first_child)
            print_rule(columns, count, '-');
        print_row(row, columns, count);
    }
    print_rule(columns, count, '-');
    report_free(report);
}

void report_print_columns(struct report_node *report, const struct column *columns, size_t count,
                          bool as_json)
{
    if (as_json)
        report_print_json(report);
    else
        print_table(report, columns, count, false);
}

void report_print_ruled(struct report_node *report, const struct column *columns, size_t count)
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

void print_difference_footnote(bool as_json)
{
    if (!as_json)
        puts("**** Non-homogenous values are marked so. Use -v to see each GPU's.");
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
