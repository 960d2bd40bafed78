/* dcgmi's tables and JSON, printed on standard output. Any text is safe to pass. */
#pragma once

#include "base/util.h"

#include <jansson.h>
#include <limits.h>

/*
 * A report is titles and a tree of nodes, which keep the order in which they were added. Nodes
 * belong to their report, and printing a report frees it.
 */
json_t *report_new(void);
void report_title(json_t *report, const char *format, ...) PRINTF_LIKE(2, 3);

/* Finds or adds a node under a report or another node. `value` may be NULL. */
json_t *node_add(json_t *parent, const char *key, const char *value);
json_t *node_add_number(json_t *parent, const char *key, json_int_t value);
void node_continue(json_t *node, const char *line);

struct column {
    const char *name;
    int width; /* between its borders */
};

void report_print_tree(json_t *report, int left, int right, bool as_json);

/* Each top node is a row, whose children are named after the columns. */
void report_print_columns(json_t *report, const struct column *columns, size_t count, bool as_json);

/* The same, with a rule between rows. */
void report_print_ruled(json_t *report, const struct column *columns, size_t count);

void report_print_json(json_t *report);

/* Two cells, printed line by line, in which long text is cut. Widths are between the borders. */
struct fixed {
    int left, right;
};

void fixed_rule(struct fixed layout, char fill);   /* +----+----+ */
void fixed_border(struct fixed layout, char fill); /* +---------+ */
void fixed_title(struct fixed layout, const char *title);
void fixed_row(struct fixed layout, const char *key, const char *format, ...) PRINTF_LIKE(3, 4);

#define UNCUT INT_MAX

/* Pads to `width` characters. Text of more than `most` is cut to that, ending in "...". */
void print_cell(const char *text, int width, int most);
void print_repeated(char fill, int count);

/*
 * A line that DCGM prints before a report, even before JSON. There it is left empty, which suits
 * both a script that skips the first line and one that parses everything.
 */
void print_lead_line(bool as_json, const char *format, ...) PRINTF_LIKE(2, 3);
