/* The public functions that ask CUPTI. */
#include "lib/catalog_calls.h"

#include "lib/table.h"
#include "sources/nvidia/catalog/complete.h"
#include "sources/nvidia/catalog/split.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const chip_columns[] = {"name", NULL};
static const char *const metric_columns[] = {"name", "type", NULL};
static const char *const description_columns[] = {"name",          "type",        "unit",
                                                  "hardware_unit", "description", NULL};
static const char *const plan_columns[] = {"name", "passes_alone", "passes_together", "set", NULL};

static void release(void *catalog)
{
    catalog_free(catalog);
}

static const struct handle_kind catalog_kind = {"a catalog", release};

warpgauge_result catalog_explain(const struct reason *why, const struct suggestions *similar)
{
    warpgauge_result result =
        why->status == STATUS_UNSUPPORTED ? WARPGAUGE_REFUSED : WARPGAUGE_UNAVAILABLE;

    if (similar != NULL && similar->count > 0)
        return guard_fail(result, "%s; did you mean %s?", why->text, similar->best[0].name);
    return guard_fail(result, "%s", why->text);
}

static warpgauge_result list_chips(const struct library_call *call)
{
    const char *const *names;
    struct reason why;
    size_t count;

    if (chips_list(&names, &count, &why) != STATUS_OK)
        return catalog_explain(&why, NULL);

    struct table *table = table_new(chip_columns);
    for (size_t i = 0; i < count; i++)
        table_add(table, (struct scalar[]){scalar_text(names[i])});
    return table_issue(table, call);
}

static warpgauge_result open_for(const struct library_call *call, bool for_ranges)
{
    struct suggestions similar = {0};
    struct catalog *catalog;
    struct reason why;
    struct chip chip;

    if (guard_name(call->name, "chip") != WARPGAUGE_OK)
        return WARPGAUGE_BAD_ARGUMENT;
    if (chip_resolve(call->name, &chip, &similar, &why) != STATUS_OK)
        return catalog_explain(&why, &similar);
    chip.for_ranges = for_ranges;
    if (catalog_open(&chip, &catalog, &why) != STATUS_OK)
        return catalog_explain(&why, &similar);
    return handle_issue(&catalog_kind, catalog, call);
}

static warpgauge_result open_catalog(const struct library_call *call)
{
    return open_for(call, false);
}

static warpgauge_result open_range_catalog(const struct library_call *call)
{
    return open_for(call, true);
}

static warpgauge_result list_metrics(const struct library_call *call)
{
    const struct catalog *catalog = handle_object(&catalog_kind, call);

    if (catalog == NULL)
        return WARPGAUGE_BAD_HANDLE;

    struct table *table = table_new(metric_columns);
    for (size_t i = 0; i < catalog_count(catalog); i++) {
        const struct base_metric *metric = catalog_at(catalog, i);
        table_add(table, (struct scalar[]){scalar_text(metric->name),
                                           scalar_text(metric_type_name(metric->type))});
    }
    return table_issue(table, call);
}

static enum status add_description(struct table *table, const struct catalog *catalog,
                                   const struct base_metric *metric, const char *suffix,
                                   struct reason *why)
{
    struct metric_description about;
    char name[CATALOG_NAME_SIZE];

    if (catalog_describe(catalog, metric, suffix, &about, why) != STATUS_OK)
        return why->status;
    snprintf(name, sizeof(name), "%s%s", metric->name, suffix);
    table_add(table,
              (struct scalar[]){scalar_text(name), scalar_text(metric_type_name(metric->type)),
                                scalar_text(about.unit), scalar_text(about.hardware_unit),
                                scalar_text(about.text)});
    return STATUS_OK;
}

static enum status add_descriptions(struct table *table, const struct catalog *catalog,
                                    const char *full, struct reason *why)
{
    const struct base_metric *metric = catalog_find(catalog, full);
    const char *first = full + strlen(metric->name);
    struct sub_metrics offered;

    if (catalog_sub_metrics(catalog, metric, &offered, why) != STATUS_OK)
        return why->status;

    enum status status = add_description(table, catalog, metric, first, why);
    for (size_t i = 0; i < offered.count && status == STATUS_OK; i++) {
        if (strcmp(offered.suffixes[i], first) != 0)
            status = add_description(table, catalog, metric, offered.suffixes[i], why);
    }
    sub_metrics_free(&offered);
    return status;
}

static warpgauge_result describe(const struct library_call *call)
{
    const struct catalog *catalog = handle_object(&catalog_kind, call);
    struct suggestions similar = {0};
    char full[CATALOG_NAME_SIZE];
    struct reason why;

    if (catalog == NULL)
        return WARPGAUGE_BAD_HANDLE;
    if (guard_name(call->name, "metric") != WARPGAUGE_OK)
        return WARPGAUGE_BAD_ARGUMENT;
    if (catalog_complete(catalog, call->name, full, &similar, &why) != STATUS_OK)
        return catalog_explain(&why, &similar);

    struct table *table = table_new(description_columns);
    if (add_descriptions(table, catalog, full, &why) == STATUS_OK)
        return table_issue(table, call);
    table_free(table);
    return catalog_explain(&why, NULL);
}

static struct scalar set_cell(const struct split *split, size_t metric)
{
    for (size_t set = 0; set < split->set_count; set++) {
        if (split->sets[set] >> metric & 1)
            return scalar_integer((int64_t)set);
    }
    return (struct scalar){0};
}

static warpgauge_result plan(const struct library_call *call)
{
    const struct catalog *catalog = handle_object(&catalog_kind, call);
    struct suggestions similar = {0};
    struct metric_list wanted;
    struct split split;
    struct reason why;

    if (catalog == NULL)
        return WARPGAUGE_BAD_HANDLE;
    if (guard_names(call->names, call->count, SPLIT_MAX_METRICS, "metric") != WARPGAUGE_OK)
        return WARPGAUGE_BAD_ARGUMENT;

    if (catalog_complete_list(catalog, call->names, call->count, &wanted, &similar, &why) !=
        STATUS_OK)
        return catalog_explain(&why, &similar);
    if (split_metrics(catalog_chip(catalog), wanted.names, wanted.count, &split, &why) != STATUS_OK)
        return catalog_explain(&why, NULL);

    struct table *table = table_new(plan_columns);
    for (size_t i = 0; i < call->count; i++) {
        size_t at = wanted.place[i];
        table_add(table,
                  (struct scalar[]){scalar_text(wanted.names[at]),
                                    scalar_integer((int64_t)split.passes_alone[at]),
                                    scalar_integer((int64_t)split.passes), set_cell(&split, at)});
    }
    return table_issue(table, call);
}

warpgauge_result warpgauge_chips(warpgauge_handle *table)
{
    return guard_open(list_chips, &(struct library_call){.out = table});
}

warpgauge_result warpgauge_open_catalog(const char *chip, warpgauge_handle *catalog)
{
    return guard_open(open_catalog, &(struct library_call){.name = chip, .out = catalog});
}

warpgauge_result warpgauge_open_range_catalog(const char *chip, warpgauge_handle *catalog)
{
    return guard_open(open_range_catalog, &(struct library_call){.name = chip, .out = catalog});
}

warpgauge_result warpgauge_metrics(warpgauge_handle catalog, warpgauge_handle *table)
{
    return guard_open(list_metrics, &(struct library_call){.handle = catalog, .out = table});
}

warpgauge_result warpgauge_describe(warpgauge_handle catalog, const char *metric,
                                    warpgauge_handle *table)
{
    return guard_open(describe,
                      &(struct library_call){.handle = catalog, .name = metric, .out = table});
}

warpgauge_result warpgauge_plan(warpgauge_handle catalog, const char *const *metrics, size_t count,
                                warpgauge_handle *table)
{
    const struct library_call call = {
        .handle = catalog, .names = metrics, .count = count, .out = table};

    return guard_open(plan, &call);
}
