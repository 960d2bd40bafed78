/* Reducing a capture to a bounded number of columns for a plot, keeping the extremes. */
#pragma once

#include "tools/report/summary.h"

enum {
    OVERVIEW_COLUMNS = 8192,
    CLOSE_UP_ENTRIES = 256
};

/* Takes over the column: [start_s, end_s, samples, gap or null, [min, mean, max] or null...]. */
typedef void column_sink(json_t *column, FILE *to);

void columns_of_overview(struct capture_reader *reader, const struct summary *summary,
                         column_sink *sink, FILE *to);

/* One for each entry, in the stretch in which activity changes most. */
void columns_of_close_up(struct capture_reader *reader, column_sink *sink, FILE *to);
