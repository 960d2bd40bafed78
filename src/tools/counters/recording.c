#include "tools/counters/recording.h"

#include "tools/counters/sets.h"
#include "tools/record/selection.h"

#include <stdio.h>
#include <stdlib.h>

static void print_recording(const struct counters_report *report)
{
    printf("A recording on %s stores:\n", report->chip);
    FOR_EACH(column, report->columns)
        printf("  %s\n", *column);
    if (report->omitted[0] != '\0')
        printf("Left out: %s\n", report->omitted);
    counters_print_sets(report);
}

int counters_plan_recording(const struct counters_options *options, const struct catalog *catalog,
                            const char *metrics)
{
    const struct chip *chip = catalog_chip(catalog);
    struct capture_header header = {0};
    struct selection selection;
    struct buffer error = {0};
    bool made = selection_make(metrics, chip, &selection, &header, &error);

    if (!made)
        fprintf(stderr, "%s: %s\n", options->program, error.data);
    buffer_free(&error);
    if (!made)
        return EXIT_FAILURE;
    struct counters_report report = counters_report_of(catalog);
    for (size_t i = 0; i < header.metric_count; i++)
        *ARRAY_ADD(&report.arena, &report.columns) = header.metrics[i].name;
    report.omitted = header.omitted;
    counters_add_set(&report, chip, selection.counters, selection.counter_count);
    return counters_print(options, &report, &recording_plan_schema, print_recording);
}
