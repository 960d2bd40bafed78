/* The metrics of one chip, from CUPTI's host library. */
#pragma once

#include "sources/nvidia/catalog/chips.h"

/* Sampled or planned only with a sub-metric after it: sm__cycles_active, then .avg. */
struct base_metric {
    char *name;
    enum cupti_metric_type type;
};

struct metric_description {
    char unit[96]; /* empty for a plain number */
    char hardware_unit[32];
    char text[768];
};

struct sub_metrics {
    char **suffixes; /* each starts with a dot */
    size_t count;
};

struct catalog;

/* On failure *out is NULL, and *why says why this chip has no such catalog. */
enum status catalog_open(const struct chip *chip, struct catalog **out, struct reason *why);
void catalog_free(struct catalog *catalog); /* accepts NULL */

const struct chip *catalog_chip(const struct catalog *catalog);

/* Base metrics are in byte order of their names. */
size_t catalog_count(const struct catalog *catalog);
const struct base_metric *catalog_at(const struct catalog *catalog, size_t index);

/* The base metric that a name starts with, in any case; or NULL. */
const struct base_metric *catalog_find(const struct catalog *catalog, const char *name);

/* The unit is that of the sub-metric, or with a NULL suffix that of the base metric. */
enum status catalog_describe(const struct catalog *catalog, const struct base_metric *metric,
                             const char *suffix, struct metric_description *out,
                             struct reason *why);

/* On failure nothing is left to free. */
enum status catalog_sub_metrics(const struct catalog *catalog, const struct base_metric *metric,
                                struct sub_metrics *out, struct reason *why);
void sub_metrics_free(struct sub_metrics *sub_metrics);

const char *metric_type_name(enum cupti_metric_type type);
