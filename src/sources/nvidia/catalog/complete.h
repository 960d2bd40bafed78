/* From a name as a person writes it to a full metric that CUPTI takes. */
#pragma once

#include "sources/nvidia/catalog/catalog.h"
#include "sources/nvidia/catalog/split.h"

/* Mends the letter case, and gives a base name its default sub-metric. */
enum status catalog_complete(const struct catalog *catalog, const char *name,
                             char full[CATALOG_NAME_SIZE], struct suggestions *similar,
                             struct reason *why);

struct metric_list {
    const char *names[SPLIT_MAX_METRICS]; /* full, and without repeats */
    size_t count;
    size_t place[SPLIT_MAX_METRICS]; /* in `names`, of each name given */
    char storage[SPLIT_MAX_METRICS][CATALOG_NAME_SIZE];
};

/* The same for up to SPLIT_MAX_METRICS names. */
enum status catalog_complete_list(const struct catalog *catalog, const char *const *names,
                                  size_t count, struct metric_list *out,
                                  struct suggestions *similar, struct reason *why);
