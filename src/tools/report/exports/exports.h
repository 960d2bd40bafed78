/*
 * A capture in other formats. Each streams it, as far as it can be read, and stops early once
 * `to` has an error.
 */
#pragma once

#include "tools/report/report.h"

typedef void export_function(const struct capture_report *report, FILE *to);

export_function export_csv, export_kernel_csv, export_trace, export_html;
