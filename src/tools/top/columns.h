/* The figures of the table of GPUs, which the screen and the plain output share. */
#pragma once

#include "tools/top/rows.h"

struct top_column {
    const char *title;
    int width;
    enum top_measure measure;
    enum top_measure out_of; /* or MEASURE_COUNT */
};

enum {
    COLUMN_COUNT = 11
};
extern const struct top_column table_columns[COLUMN_COUNT];

/* With no row, the title. Empty if the measure belongs in other rows. */
void column_format(const struct top_column *column, const struct top_row *row,
                   char out[FIGURE_SIZE]);
