#include "sources/nvidia/catalog/complete.h"
#include "tools/counters/counters.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static enum status add_sub_metrics(const struct catalog *catalog, const struct base_metric *metric,
                                   struct arena *arena, struct listed_metric *listed,
                                   struct reason *why)
{
    struct sub_metrics offered;
    enum status status = catalog_sub_metrics(catalog, metric, &offered, why);

    for (size_t i = 0; i < offered.count && status == STATUS_OK; i++) {
        struct metric_description about;
        status = catalog_describe(catalog, metric, offered.suffixes[i], &about, why);
        if (status == STATUS_OK)
            *ARRAY_ADD(arena, &listed->sub_metrics) = (struct listed_sub_metric){
                arena_text(arena, offered.suffixes[i]), arena_text(arena, about.unit)};
    }
    sub_metrics_free(&offered);
    return status;
}

static enum status add_metric(const struct catalog *catalog, const char *name,
                              struct counters_report *report, struct suggestions *similar,
                              struct reason *why)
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
    struct listed_metric *listed = counters_add_metric(report, metric, &about);
    listed->full_name = arena_text(&report->arena, full);
    listed->passes = integer_if(true, (int64_t)passes);
    ARRAY_START(&report->arena, &listed->sub_metrics);
    return add_sub_metrics(catalog, metric, &report->arena, listed, why);
}

static const char *or_none(const char *unit)
{
    return unit[0] != '\0' ? unit : "none";
}

static void print_metrics(const struct counters_report *report)
{
    FOR_EACH(metric, report->metrics) {
        fputs(metric > report->metrics.items ? "\n" : "", stdout);
        printf("%s\n  %s\n\n", metric->name, metric->description);
        printf("  Type           %s\n", metric->type);
        printf("  Unit           %s\n", or_none(metric->unit));
        printf("  Hardware unit  %s\n", metric->hardware_unit);
        printf("  Full name      %s\n", metric->full_name);
        printf("  Passes         %" PRId64 "\n  Sub-metrics\n", metric->passes.value);
        FOR_EACH(sub_metric, metric->sub_metrics)
            printf("    %-42s %s\n", sub_metric->suffix, or_none(sub_metric->unit));
    }
}

static int describe(const struct counters_options *options, const struct catalog *catalog,
                    const struct command_line *line)
{
    struct counters_report report = counters_report_of(catalog);
    struct suggestions similar = {0};
    struct reason why;

    for (size_t i = 0; i < line->operand_count; i++) {
        if (add_metric(catalog, line->operands[i], &report, &similar, &why) != STATUS_OK) {
            arena_free(&report.arena);
            return counters_fail(options, &why, &similar);
        }
    }
    return counters_print(options, &report, &metrics_schema, print_metrics);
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
