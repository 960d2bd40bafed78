/* The cells of dcgmi's stats tables, from the GPUs of a job's report. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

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
    const char *measure, *member;
    enum combination combination;
    enum notation notation;
    double scale;
};

/* GPUs that lack the measure are left out. One that has it but was not measured makes it N/A. */
struct stats_cell stats_number(const json_t *gpus, struct quantity quantity);

/* "Avg: 1, Max: 2, Min: 0". For several GPUs, the sum of their means and no extremes. */
struct stats_cell stats_spread(const json_t *gpus, const char *measure, enum notation notation,
                               double scale);

struct stats_cell stats_process_count(const json_t *gpus);
struct stats_cell stats_time(double since_1970);
const char *stats_health(const json_t *gpus);

/* The longest that any of the GPUs went without the measure; `member` is where it says so. */
double stats_longest_gap(const json_t *report, const json_t *gpus, const char *measure,
                         const char *member);

double member_real(const json_t *object, const char *key);
const json_t *stats_list(const json_t *gpu, const char *measure);
