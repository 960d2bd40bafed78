/* The cells of dcgmi's stats tables, from the GPUs and instances of a job's report. */
#pragma once

#include "model/documents/job_figures.h"

struct stats_cell {
    char text[96];
};

enum notation {
    AS_WHOLE,
    AS_REAL,
};

/* One number of one measure, and how it is shown for several GPUs. */
struct quantity {
    enum measure_row row;
    enum figure_kind figure;
    enum combination combination;
    enum notation notation;
    double scale;
};

/* GPUs that lack the measure are left out. One that has it but was not measured makes it N/A. */
struct stats_cell stats_number(const doc_usages *usages, struct quantity quantity);

/* "Avg: 1, Max: 2, Min: 0". For several GPUs, the sum of their means and no extremes. */
struct stats_cell stats_spread(const doc_usages *usages, enum measure_row row,
                               enum notation notation, double scale);

struct stats_cell stats_process_count(const doc_usages *usages);
struct stats_cell stats_time(double since_1970);
const char *stats_health(const doc_usages *usages);

/* The longest that any of them went without, in a job of this length. */
double stats_xids_unwatched(const doc_usages *usages, double seconds);
double stats_not_judged(const doc_usages *usages, double seconds);
