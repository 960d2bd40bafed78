/* The figures of the table of GPUs, which the screen and the plain output share. */
#pragma once

#include "top/measures.h"

struct column {
    const char *title;
    int width;
    enum measure measure;
    enum measure out_of; /* or MEASURE_COUNT */
};

enum {
    COLUMN_COUNT = 11
};
extern const struct column table_columns[COLUMN_COUNT];

void column_format(const struct column *column, const json_t *gpu, char out[FIGURE_SIZE]);

/* The GPU's name without the brands that would crowd out its model. */
const char *gpu_short_name(const json_t *gpu);
