#include "tools/profile/exact_metrics.h"

#include "sources/nvidia/catalog/complete.h"

#include <string.h>

_Static_assert((int)SPLIT_MAX_METRICS == TRACER_MAX_METRICS,
               "a list of metrics must fit a message");

static enum status blame_list(struct reason *why, const char *text, const char *similar)
{
    struct reason cause = *why;

    reason_set(why, STATUS_UNSUPPORTED, "--metrics: %s%s%s%s", text ? text : cause.text,
               similar ? ". Did you mean " : "", similar ? similar : "", similar ? "?" : "");
    why->layer = LAYER_ENGINE;
    return why->status;
}

static enum status complete(const struct catalog *catalog, char *list, struct metric_list *out,
                            struct reason *why)
{
    const char *names[SPLIT_MAX_METRICS];
    struct suggestions similar = {0};
    size_t count = 0;

    for (char *name; (name = strsep(&list, ",")) != NULL; names[count++] = name) {
        if (name[0] == '\0' || count == SPLIT_MAX_METRICS)
            return blame_list(why, "it takes 1 to 64 names, separated by commas", NULL);
    }
    if (catalog_complete_list(catalog, names, count, out, &similar, why) == STATUS_OK)
        return STATUS_OK;
    return blame_list(why, NULL, similar.count > 0 ? similar.best[0].name : NULL);
}

static void store(const struct catalog *catalog, const struct metric_list *list,
                  struct capture_writer *writer, struct exact_metrics *out)
{
    for (out->count = 0; out->count < list->count; out->count++) {
        const char *name = list->names[out->count];
        const struct base_metric *base = catalog_find(catalog, name);
        struct metric_description description = {0};
        struct reason ignored; /* a value is still of use without its unit */
        catalog_describe(catalog, base, name + strlen(base->name), &description, &ignored);
        buffer_append(&out->text, name, strlen(name) + 1);
        out->names[out->count] = capture_add_name(writer, name, 0);
        out->units[out->count] = capture_add_name(writer, description.unit, 0);
    }
}

enum status exact_metrics_resolve(const char *list, int ordinal, struct capture_writer *writer,
                                  struct exact_metrics *out, struct reason *why)
{
    struct cupti_chip_name name = {.device = (size_t)ordinal};
    struct chip chip = {.for_ranges = true};
    struct metric_list full = {0};
    struct catalog *catalog;

    if (!CUPTI(cuptiDeviceGetChipName, &name, why))
        return why->status;
    TEXT_COPY(chip.name, name.name ? name.name : "");
    if (catalog_open(&chip, &catalog, why) != STATUS_OK)
        return why->status;
    char *copy = xstrdup(list);
    enum status status = complete(catalog, copy, &full, why);
    if (status == STATUS_OK && writer != NULL)
        store(catalog, &full, writer, out);
    free(copy);
    catalog_free(catalog);
    return status;
}
