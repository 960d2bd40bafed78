#include "tools/top/columns.h"

#include <math.h>
#include <stdio.h>

const struct top_column table_columns[COLUMN_COUNT] = {
    {"UTIL", 4, MEASURE_UTIL, MEASURE_COUNT},
    {"SM", 4, MEASURE_SM, MEASURE_COUNT},
    {"TENS", 4, MEASURE_TENSOR, MEASURE_COUNT},
    {"DRAM", 4, MEASURE_DRAM, MEASURE_COUNT},
    {"PCIE", 4, MEASURE_PCIE, MEASURE_COUNT},
    {"NVL", 4, MEASURE_NVLINK, MEASURE_COUNT},
    {"MEM-GiB", 7, MEASURE_MEMORY, MEASURE_MEMORY_TOTAL},
    {"POWER-W", 9, MEASURE_POWER, MEASURE_POWER_LIMIT},
    {"TEMP", 4, MEASURE_TEMPERATURE, MEASURE_COUNT},
    {"MHz", 4, MEASURE_CLOCK, MEASURE_COUNT},
    {"LIMIT", 5, MEASURE_CLOCK_EVENTS, MEASURE_COUNT},
};

static void format_figure(const struct top_column *column, const doc_fields *fields,
                          char out[FIGURE_SIZE])
{
    double value = measure_value(fields, column->measure);
    char part[FIGURE_SIZE], whole[FIGURE_SIZE];

    measure_format(column->measure, value, part);
    if (column->measure == MEASURE_CLOCK_EVENTS) {
        clock_events_format(value, false, out);
    } else if (column->out_of != MEASURE_COUNT && !isnan(value)) {
        measure_format(column->out_of, measure_value(fields, column->out_of), whole);
        snprintf(out, FIGURE_SIZE, "%.16s/%.16s", part, whole);
    } else {
        const char *unit = column->measure <= MEASURE_DRAM          ? "%"
                           : column->measure == MEASURE_TEMPERATURE ? "C"
                                                                    : "";
        snprintf(out, FIGURE_SIZE, "%.16s%s", part, isnan(value) ? "" : unit);
    }
}

void column_format(const struct top_column *column, const struct top_row *row,
                   char out[FIGURE_SIZE])
{
    if (row != NULL && row_has_measure(row, column->measure))
        format_figure(column, row->fields, out);
    else
        text_copy(out, FIGURE_SIZE, row == NULL ? column->title : "");
}
