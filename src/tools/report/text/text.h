/* The report for a terminal. `top` is the number of kernels, and of ranges, to list. */
#pragma once

#include "tools/report/report.h"

enum {
    DEFAULT_TOP = 10
};

void print_brief(const struct capture_report *report, size_t top, FILE *to);
void print_whole(const struct capture_report *report, size_t top, FILE *to);
void print_comparison(const struct capture_report *report, const struct capture_report *baseline,
                      size_t top, FILE *to);
