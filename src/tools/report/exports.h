/*
 * A capture in other formats. Each streams it, as far as it can be read, and stops early once
 * `to` has an error.
 */
#pragma once

#include "tools/report/summary.h"

typedef void export_function(struct capture_reader *reader, const struct summary *summary,
                             FILE *to);

export_function export_csv, export_trace, export_html;
