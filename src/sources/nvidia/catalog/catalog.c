#include "sources/nvidia/catalog/catalog.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct catalog {
    struct chip chip;
    struct cupti_host *host;
    struct base_metric *metrics;
    size_t count;
};

static bool is_named(const struct chip *chip, const char *prefix)
{
    return strncmp(chip->name, prefix, strlen(prefix)) == 0;
}

/* Checked before CUPTI is looked for, since no library cures these. */
static enum status check_age(const struct chip *chip, struct reason *why)
{
    if (is_named(chip, "GK") || is_named(chip, "GM") || is_named(chip, "GP"))
        return reason_set(why, STATUS_UNSUPPORTED,
                          "%s is too old: counter sampling came with Turing, and the catalog of "
                          "range metrics with Volta",
                          chip->name);
    if (is_named(chip, "GV") && !chip->for_ranges)
        return reason_set(why, STATUS_UNSUPPORTED,
                          "%s is a Volta chip, and counter sampling came with Turing", chip->name);
    return STATUS_OK;
}

static enum status open_host(struct catalog *catalog, struct reason *why)
{
    const struct chip *chip = &catalog->chip;

    if (host_open(chip, &catalog->host, why) == STATUS_OK)
        return STATUS_OK;
    if (why->code == CUPTI_INVALID_CHIP_NAME)
        return reason_set(why, STATUS_NO_LIBRARY, "%s does not know %s; a newer CUPTI may",
                          cupti_path(), chip->name);
    if (why->code == CUPTI_NOT_SUPPORTED)
        return reason_set(why, STATUS_UNSUPPORTED, "CUPTI names %s but has no %s metrics for it",
                          chip->name, chip->for_ranges ? "range" : "sampling");
    return why->status;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct base_metric *)a)->name, ((const struct base_metric *)b)->name);
}

static enum status enumerate(struct catalog *catalog, struct reason *why)
{
    for (enum cupti_metric_type type = CUPTI_COUNTER; type <= CUPTI_THROUGHPUT; type++) {
        struct cupti_base_metrics list = {.host = catalog->host, .metric_type = (int)type};
        if (!CUPTI(cuptiProfilerHostGetBaseMetrics, &list, why))
            return why->status;
        catalog->metrics =
            xrealloc(catalog->metrics, catalog->count + list.count, sizeof(*catalog->metrics));
        for (size_t i = 0; i < list.count; i++)
            catalog->metrics[catalog->count++] = (struct base_metric){xstrdup(list.names[i]), type};
    }
    qsort(catalog->metrics, catalog->count, sizeof(*catalog->metrics), compare_names);
    return STATUS_OK;
}

enum status catalog_open(const struct chip *chip, struct catalog **out, struct reason *why)
{
    struct catalog *catalog = xcalloc(1, sizeof(*catalog));

    *out = NULL;
    catalog->chip = *chip;
    if (check_age(chip, why) != STATUS_OK || chips_load_library(why) != STATUS_OK ||
        open_host(catalog, why) != STATUS_OK || enumerate(catalog, why) != STATUS_OK) {
        catalog_free(catalog);
        return why->status;
    }
    *out = catalog;
    return STATUS_OK;
}

void catalog_free(struct catalog *catalog)
{
    if (catalog == NULL)
        return;
    host_close(catalog->host);
    for (size_t i = 0; i < catalog->count; i++)
        free(catalog->metrics[i].name);
    free(catalog->metrics);
    free(catalog);
}

const struct chip *catalog_chip(const struct catalog *catalog)
{
    return &catalog->chip;
}

size_t catalog_count(const struct catalog *catalog)
{
    return catalog->count;
}

const struct base_metric *catalog_at(const struct catalog *catalog, size_t index)
{
    return &catalog->metrics[index];
}

const struct base_metric *catalog_find(const struct catalog *catalog, const char *name)
{
    for (size_t i = 0; i < catalog->count; i++) {
        size_t length = strlen(catalog->metrics[i].name);
        if (strncasecmp(name, catalog->metrics[i].name, length) == 0 &&
            (name[length] == '\0' || name[length] == '.'))
            return &catalog->metrics[i];
    }
    return NULL;
}

static const char *or_empty(const char *text)
{
    return text != NULL ? text : "";
}

/* CUPTI 12 answers only for full names. These sub-metrics have the unit of their base metric. */
static const char *const plain_suffixes[] = {
    [CUPTI_COUNTER] = ".sum",
    [CUPTI_RATIO] = ".ratio",
    [CUPTI_THROUGHPUT] = ".avg.pct_of_peak_sustained_elapsed",
};

enum status catalog_describe(const struct catalog *catalog, const struct base_metric *metric,
                             const char *suffix, struct metric_description *out, struct reason *why)
{
    char name[CATALOG_NAME_SIZE];
    struct cupti_metric_properties properties = {.host = catalog->host, .metric = name};

    snprintf(name, sizeof(name), "%s%s", metric->name,
             suffix != NULL ? suffix : plain_suffixes[metric->type]);
    if (!CUPTI(cuptiProfilerHostGetMetricProperties, &properties, why))
        return why->status;
    TEXT_COPY(out->unit, or_empty(properties.unit));
    TEXT_COPY(out->hardware_unit, or_empty(properties.hardware_unit));
    TEXT_COPY(out->text, or_empty(properties.description));
    return STATUS_OK;
}

enum status catalog_sub_metrics(const struct catalog *catalog, const struct base_metric *metric,
                                struct sub_metrics *out, struct reason *why)
{
    char name[CATALOG_NAME_SIZE];
    struct cupti_sub_metrics list = {
        .host = catalog->host, .metric_type = (int)metric->type, .metric = name};

    *out = (struct sub_metrics){0};
    snprintf(name, sizeof(name), "%s%s", metric->name, plain_suffixes[metric->type]);
    if (!CUPTI(cuptiProfilerHostGetSubMetrics, &list, why))
        return why->status;
    out->suffixes = xcalloc(list.count, sizeof(*out->suffixes));
    for (; out->count < list.count; out->count++)
        out->suffixes[out->count] = xstrdup(list.names[out->count]);
    return STATUS_OK;
}

void sub_metrics_free(struct sub_metrics *sub_metrics)
{
    for (size_t i = 0; i < sub_metrics->count; i++)
        free(sub_metrics->suffixes[i]);
    free(sub_metrics->suffixes);
    *sub_metrics = (struct sub_metrics){0};
}

const char *metric_type_name(enum cupti_metric_type type)
{
    return type == CUPTI_COUNTER ? "counter" : type == CUPTI_RATIO ? "ratio" : "throughput";
}
