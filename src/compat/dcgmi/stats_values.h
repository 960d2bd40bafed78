/* The cells of dcgmi's stats tables, from the GPUs and instances of a job's report. */
#pragma once

#include "model/documents/job.h"

struct stats_cell {
    char text[96];
};

enum combination {
    COMBINE_SUM,
    COMBINE_MEAN,
    COMBINE_MAX,
};

enum notation {
    AS_WHOLE,
    AS_REAL,
};

/* One number of one measure, and how it is shown for several GPUs. */
struct quantity {
    enum measure_row row;
    enum stats_figure {
        FIGURE_MAIN, /* the mean, the joules, the count or the share */
        FIGURE_MAX,
        FIGURE_MIN,
    } figure;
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

/* Empty for NULL, or if they were not measured. */
const struct doc_job_processes *stats_processes(const struct doc_usage *usage);
const struct doc_job_process *stats_find_process(const struct doc_usage *usage, int64_t pid);

/* The GPUs, and those of the group's instances that none of the others includes. */
doc_usages stats_distinct(const struct doc_job *report, struct arena *arena);
