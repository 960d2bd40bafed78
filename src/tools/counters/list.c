#include "tools/counters/counters.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    WIDEST_NAME_COLUMN = 60,
    WIDEST_UNIT_COLUMN = 16
};

static bool matches(const struct command_line *line, const char *name, const char *description)
{
    for (size_t i = 0; i < line->operand_count; i++) {
        if (!strcasestr(name, line->operands[i]) && !strcasestr(description, line->operands[i]))
            return false;
    }
    return true;
}

static enum status search(const struct catalog *catalog, const struct command_line *line,
                          json_t *found, struct reason *why)
{
    for (size_t i = 0; i < catalog_count(catalog); i++) {
        const struct base_metric *metric = catalog_at(catalog, i);
        struct metric_description about;
        if (catalog_describe(catalog, metric, NULL, &about, why) != STATUS_OK)
            return why->status;
        if (matches(line, metric->name, about.text))
            json_array_append_new(found, json_pack("{ss ss ss ss ss}", "name", metric->name, "type",
                                                   metric_type_name(metric->type), "unit",
                                                   about.unit, "hardware_unit", about.hardware_unit,
                                                   "description", about.text));
    }
    return STATUS_OK;
}

static int column_width(const json_t *metrics, const char *key, const char *title, int widest)
{
    int64_t width = (int64_t)strlen(title);
    const json_t *metric;
    size_t at;

    json_array_foreach(metrics, at, metric)
        width = max_i64(width, (int64_t)strlen(text_at(metric, key)));
    return (int)min_i64(width, widest);
}

static void print_table(const json_t *report)
{
    const json_t *metrics = json_object_get(report, "metrics");
    int name_width = column_width(metrics, "name", "METRIC", WIDEST_NAME_COLUMN);
    int unit_width = column_width(metrics, "unit", "UNIT", WIDEST_UNIT_COLUMN);
    const json_t *metric;
    size_t at;

    printf("%-*s  %-*s  DESCRIPTION\n", name_width, "METRIC", unit_width, "UNIT");
    json_array_foreach(metrics, at, metric)
        printf("%-*s  %-*s  %s\n", name_width, text_at(metric, "name"), unit_width,
               text_at(metric, "unit"), text_at(metric, "description"));
    printf("\nBase metrics of %s for %s: %zu\n", text_at(report, "chip"), text_at(report, "for"),
           json_array_size(metrics));
}

static void print_names(const json_t *report)
{
    const json_t *metric;
    size_t at;

    json_array_foreach(json_object_get(report, "metrics"), at, metric)
        puts(text_at(metric, "name"));
}

static int fail_no_match(const struct counters_options *options, const struct catalog *catalog,
                         const struct command_line *line)
{
    bool is_one_name = line->operand_count == 1 && strstr(line->operands[0], "__") != NULL;
    struct suggestions similar = {0};
    struct reason why;

    for (size_t i = 0; i < catalog_count(catalog) && is_one_name; i++)
        suggestions_offer(&similar, line->operands[0], catalog_at(catalog, i)->name);
    reason_set(&why, STATUS_UNSUPPORTED,
               "no metric of %s has every word of the search in its name or description",
               catalog_chip(catalog)->name);
    return counters_fail(options, &why, &similar);
}

static int list(const struct counters_options *options, const struct catalog *catalog,
                const struct command_line *line)
{
    json_t *report = counters_report_new(catalog);
    json_t *found = json_array();
    struct reason why;

    json_object_set_new(report, "metrics", found);
    enum status status = search(catalog, line, found, &why);
    if (status == STATUS_OK && (json_array_size(found) > 0 || options->json))
        return counters_print(options, report, isatty(STDOUT_FILENO) ? print_table : print_names);
    json_decref(report);
    return status == STATUS_OK ? fail_no_match(options, catalog, line)
                               : counters_fail(options, &why, NULL);
}

int counters_list_main(int count, char **arguments)
{
    struct counters_options options;
    const struct flag flags[] = {COUNTERS_CHIP_FLAGS(&options)};
    struct command_line line = {
        .usage = "warpgauge counters list [flags] [WORD...]",
        .summary = "List a chip's base metrics, or those with every WORD in their name or\n"
                   "description: a table on a terminal, one name a line when piped.",
        .example = "warpgauge counters list --chip \"RTX 2070\" hit rate",
        .flags = flags,
        .flag_count = ARRAY_LEN(flags),
        .max_operands = ARRAY_LEN(line.operands),
    };
    enum parse_outcome outcome = counters_parse_flags(&line, &options, count, arguments);

    if (outcome != PARSE_RUN)
        return outcome == PARSE_FAILED;
    struct catalog *catalog = counters_open(&options);
    int exit_status = catalog != NULL ? list(&options, catalog, &line) : EXIT_FAILURE;
    catalog_free(catalog);
    return exit_status;
}
