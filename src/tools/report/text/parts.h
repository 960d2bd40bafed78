/* What the files of this folder share. */
#pragma once

#include "tools/report/text/text.h"

enum {
    LINE_WIDTH = 100,
    LABEL_WIDTH = 10
};

struct scale {
    double factor;
    char unit[112];
};

/* A unit in which values up to `largest` are easy to read. */
struct scale scale_for(const char *unit, double largest);

/* Returned by value, so it lasts to the end of the call that it is an argument of. NaN is "-". */
struct figure {
    char text[144];
};

struct figure duration_figure(double ns);
struct figure amount_figure(double value, const char *unit);

/* Neither prints an empty text. */
void print_fact(FILE *to, const char *label, const char *text);
void print_wrapped(FILE *to, const char *label, const char *text);

/* A list that is being put together for one label. */
void list_add(struct buffer *list, const char *separator, const char *format, ...)
    PRINTF_LIKE(3, 4);
void list_print(struct buffer *list, const char *label, FILE *to); /* it also frees it */

/* In exactly `width` characters. A longer name loses its middle. */
void print_name(FILE *to, const char *name, int width);

void print_gpu(const struct summary *summary, const char *label, FILE *to);
void print_coverage(const struct summary *summary, FILE *to);
void print_facts(const struct summary *summary, FILE *to);

void print_verdict(const struct run_analysis *analysis, bool brief, FILE *to);
void print_findings(const struct run_analysis *analysis, size_t most, FILE *to);

void print_kernels(const struct summary *summary, size_t top, FILE *to);
void print_groups(const struct summary *summary, size_t top, FILE *to);
void print_exact(const struct summary *summary, size_t most_calls, FILE *to);
