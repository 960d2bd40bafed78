/* dcgmi's tables, printed on standard output. Any text is safe to pass. */
#pragma once

#include "compat/dcgmi/report.h"

#include <limits.h>
#include <stdio.h>

struct column {
    const char *name;
    int width; /* between its borders */
};

void report_print_tree(struct report_node *report, int left, int right, bool as_json);

/* The same, with a rule between the top nodes. */
void report_print_ruled_tree(struct report_node *report, int left, int right);

/* Each top node is a row, whose children are named after the columns. */
void report_print_columns(struct report_node *report, const struct column *columns, size_t count,
                          bool as_json);

/* The same, with a rule between rows. */
void report_print_ruled(struct report_node *report, const struct column *columns, size_t count);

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

/* DCGM's note on a report's **** follows even JSON. There it is left out. */
void print_difference_footnote(bool as_json);

/*
 * A line that DCGM prints before a report, even before JSON. There it is left empty, which suits
 * both a script that skips the first line and one that parses everything.
 */
void print_lead_line(bool as_json, const char *format, ...) PRINTF_LIKE(2, 3);
