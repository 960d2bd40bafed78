/* dcgmi's --json output, on standard output. */
#pragma once

#include "compat/dcgmi/report.h"

void report_print_json(struct report_node *report);

/* The form in which dcgmi diag says that it could not run. */
void print_diag_error_json(const char *text, const char *version);
