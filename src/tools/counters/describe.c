#include "sources/nvidia/catalog/complete.h"
#include "tools/counters/counters.h"

#include <stdio.h>
#include <stdlib.h>

static enum status add_sub_metrics(const struct catalog *catalog, const struct base_metric *metric,
                                   json_t *list, struct reason *why)
{
    struct sub_metrics offered;
    enum status status = catalog_sub_metrics(catalog, metric, &offered, why);

    for (size_t i = 0; i < offered.count && status == STATUS_OK; i++) {
        struct metric_description about;
        status = catalog_describe(catalog, metric, offered.suffixes[i], &about, why);
        if (status == STATUS_OK)
            json_array_append_new(
                list, json_pack("{ss ss}", "suffix", offered.suffixes[i], "unit", about.unit));
    }
    sub_metrics_free(&offered);
    return status;
}

static enum status add_metric(const struct catalog *catalog, const char *name, json_t *list,
                              struct suggestions *similar, struct reason *why)
{
    const struct base_metric *metric = catalog_find(catalog, name);
    struct metric_description about;
    char full[CATALOG_NAME_SIZE];
    size_t passes;

    if (catalog_complete(catalog, name, full, similar, why) != STATUS_OK ||
        catalog_describe(catalog, metric, NULL, &about, why) != STATUS_OK ||
        host_count_passes(catalog_chip(catalog), &(const char *){full}, 1, &passes, why) !=
            STATUS_OK)
        return why->status;
    json_t *sub_metrics = json_array();
    json_array_append_new(list, json_pack("{ss ss ss ss ss ss sI so}", "name", metric->name, "type",
                                          metric_type_name(metric->type), "unit", about.unit,
                                          "hardware_unit", about.hardware_unit, "description",
                                          about.text, "full_name", full, "passes",
                                          (json_int_t)passes, "sub_metrics", sub_metrics));
    return add_sub_metrics(catalog, metric, sub_metrics, why);
}

static const char *unit_of(const json_t *metric)
{
    return *text_at(metric, "unit") != '\0' ? text_at(metric, "unit") : "none";
}

static void print_metric(const json_t *metric)
{
    const json_t *sub_metric;
    size_t at;

    printf("%s\n  %s\n\n", text_at(metric, "name"), text_at(metric, "description"));
    printf("  Type           %s\n", text_at(metric, "type"));
    printf("  Unit           %s\n", unit_of(metric));
    printf("  Hardware unit  %s\n", text_at(metric, "hardware_unit"));
    printf("  Full name      %s\n", text_at(metric, "full_name"));
    printf("  Passes         %lld\n  Sub-metrics\n", integer_at(metric, "passes"));
    json_array_foreach(json_object_get(metric, "sub_metrics"), at, sub_metric)
        printf("    %-42s %s\n", text_at(sub_metric, "suffix"), unit_of(sub_metric));
}

static void print_metrics(const json_t *report)
{
    const json_t *metric;
    size_t at;

    json_array_foreach(json_object_get(report, "metrics"), at, metric) {
        fputs(at > 0 ? "\n" : "", stdout);
        print_metric(metric);
    }
}

static int describe(const struct counters_options *options, const struct catalog *catalog,
                    const struct command_line *line)
{
    json_t *report = counters_report_new(catalog);
    json_t *metrics = json_array();
    struct suggestions similar = {0};
    struct reason why;

    json_object_set_new(report, "metrics", metrics);
    for (size_t i = 0; i < line->operand_count; i++) {
        if (add_metric(catalog, line->operands[i], metrics, &similar, &why) != STATUS_OK) {
            json_decref(report);
            return counters_fail(options, &why, &similar);
        }
    }
    return counters_print(options, report, print_metrics);
}

int counters_describe_main(int count, char **arguments)
{
    struct counters_options options;
    const struct flag flags[] = {COUNTERS_CHIP_FLAGS(&options)};
    struct command_line line = {
        .usage = "warpgauge counters describe [flags] METRIC...",
        .summary =
            "Show the meaning, type, unit, hardware unit, passes and sub-metrics of metrics.",
        .example = "warpgauge counters describe --chip H100 sm__cycles_active",
        .flags = flags,
        .flag_count = ARRAY_LEN(flags),
        .max_operands = ARRAY_LEN(line.operands),
    };
    enum parse_outcome outcome = counters_parse_flags(&line, &options, count, arguments);

    if (outcome == PARSE_RUN && line.operand_count == 0)
        outcome = flags_fail(options.program, "name a metric; `warpgauge counters list` has them");
    if (outcome != PARSE_RUN)
        return outcome == PARSE_FAILED;
    struct catalog *catalog = counters_open(&options);
    int exit_status = catalog != NULL ? describe(&options, catalog, &line) : EXIT_FAILURE;
    catalog_free(catalog);
    return exit_status;
}
