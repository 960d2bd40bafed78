#include "sources/nvidia/catalog/complete.h"

#include <stdio.h>
#include <string.h>

#define SHARE_OF_PEAK ".avg.pct_of_peak_sustained_elapsed"

static bool has(const struct base_metric *metric, const char *part)
{
    return strstr(metric->name, part) != NULL;
}

static const char *default_suffix(const struct base_metric *metric)
{
    if (metric->type == CUPTI_THROUGHPUT)
        return SHARE_OF_PEAK;
    if (metric->type == CUPTI_RATIO)
        return has(metric, "_rate") ? ".pct" : ".ratio";
    if (has(metric, "cycles_elapsed"))
        return ".max";
    if (has(metric, "cycles") || has(metric, "_active") || has(metric, "_pipe_"))
        return SHARE_OF_PEAK;
    return ".sum";
}

static void suggest_base(const struct catalog *catalog, const char *name,
                         struct suggestions *similar)
{
    char base[CATALOG_NAME_SIZE];

    /* Dots before the unit's "__" belong to a group's prefix; those after, to the sub-metric. */
    TEXT_COPY(base, name);
    char *unit = strstr(base, "__");
    *strchrnul(unit != NULL ? unit : base, '.') = '\0';
    for (size_t i = 0; i < catalog_count(catalog); i++)
        suggestions_offer(similar, base, catalog_at(catalog, i)->name);
}

static bool join_suffix(const char *base, const struct sub_metrics *offered, const char *suffix,
                        char full[CATALOG_NAME_SIZE], struct suggestions *similar)
{
    for (size_t i = 0; i < offered->count; i++) {
        if (strcasecmp(suffix, offered->suffixes[i]) == 0) {
            snprintf(full, CATALOG_NAME_SIZE, "%s%s", base, offered->suffixes[i]);
            return true;
        }
    }
    for (size_t i = 0; i < offered->count; i++)
        suggestions_offer(similar, suffix, offered->suffixes[i]);
    return false;
}

enum status catalog_complete(const struct catalog *catalog, const char *name,
                             char full[CATALOG_NAME_SIZE], struct suggestions *similar,
                             struct reason *why)
{
    const struct chip *chip = catalog_chip(catalog);
    const struct base_metric *metric = catalog_find(catalog, name);
    struct sub_metrics offered;

    similar->count = 0;
    if (metric == NULL) {
        suggest_base(catalog, name, similar);
        return reason_set(why, STATUS_UNSUPPORTED, "%s has no %s metric \"%.180s\"", chip->name,
                          chip->for_ranges ? "range" : "sampling", name);
    }
    if (catalog_sub_metrics(catalog, metric, &offered, why) != STATUS_OK)
        return why->status;
    const char *suffix = name + strlen(metric->name);
    if (*suffix == '\0')
        suffix = default_suffix(metric);
    bool found = join_suffix(metric->name, &offered, suffix, full, similar);
    sub_metrics_free(&offered);
    if (!found)
        return reason_set(why, STATUS_UNSUPPORTED, "%s has no sub-metric \"%.80s\"", metric->name,
                          suffix);
    return STATUS_OK;
}

enum status catalog_complete_list(const struct catalog *catalog, const char *const *names,
                                  size_t count, struct metric_list *out,
                                  struct suggestions *similar, struct reason *why)
{
    out->count = 0;
    for (size_t i = 0; i < count; i++) {
        char *full = out->storage[out->count];
        size_t at = 0;

        if (catalog_complete(catalog, names[i], full, similar, why) != STATUS_OK)
            return why->status;
        while (at < out->count && strcmp(out->names[at], full) != 0)
            at++;
        if (at == out->count)
            out->names[out->count++] = full;
        out->place[i] = at;
    }
    return STATUS_OK;
}
