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
                          struct counters_report *report, struct reason *why)
{
    for (size_t i = 0; i < catalog_count(catalog); i++) {
        const struct base_metric *metric = catalog_at(catalog, i);
        struct metric_description about;
        if (catalog_describe(catalog, metric, NULL, &about, why) != STATUS_OK)
            return why->status;
        if (matches(line, metric->name, about.text))
            counters_add_metric(report, metric, &about);
    }
    return STATUS_OK;
}

static int widen(int width, const char *text, int widest)
{
    return (int)min_i64(max_i64(width, (int64_t)strlen(text)), widest);
}

static void print_table(const struct counters_report *report)
{
    int name_width = strlen("METRIC"), unit_width = strlen("UNIT");

    FOR_EACH(metric, report->metrics) {
        name_width = widen(name_width, metric->name, WIDEST_NAME_COLUMN);
        unit_width = widen(unit_width, metric->unit, WIDEST_UNIT_COLUMN);
    }
    printf("%-*s  %-*s  DESCRIPTION\n", name_width, "METRIC", unit_width, "UNIT");
    FOR_EACH(metric, report->metrics)
        printf("%-*s  %-*s  %s\n", name_width, metric->name, unit_width, metric->unit,
               metric->description);
    printf("\nBase metrics of %s for %s: %zu\n", report->chip, report->purpose,
           report->metrics.count);
}

static void print_names(const struct counters_report *report)
{
    FOR_EACH(metric, report->metrics)
        puts(metric->name);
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
    struct counters_report report = counters_report_of(catalog);
    struct reason why;
    enum status status = search(catalog, line, &report, &why);

    if (status == STATUS_OK && (report.metrics.count > 0 || options->json))
        return counters_print(options, &report, &metrics_schema,
                              isatty(STDOUT_FILENO) ? print_table : print_names);
    arena_free(&report.arena);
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
