/* The figures of the table of GPUs, which the screen and the plain output share. */
#pragma once

#include "tools/top/measures.h"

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

void column_format(const struct top_column *column, const json_t *gpu, char out[FIGURE_SIZE]);

/* The GPU's name without the brands that would crowd out its model. */
const char *gpu_short_name(const json_t *gpu);
