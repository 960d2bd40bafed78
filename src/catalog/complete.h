/* From a name as a person writes it to a full metric that CUPTI takes. */
#pragma once

#include "catalog/catalog.h"

/* Mends the letter case, and gives a base name its default sub-metric. */
enum status catalog_complete(const struct catalog *catalog, const char *name,
                             char full[CATALOG_NAME_SIZE], struct suggestions *similar,
                             struct reason *why);

const char *metric_default_suffix(const struct base_metric *metric);
