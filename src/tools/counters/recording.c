#include "tools/counters/recording.h"

#include "tools/counters/sets.h"
#include "tools/record/selection.h"

#include <stdio.h>
#include <stdlib.h>

static void print_recording(const json_t *report)
{
    const json_t *column;
    size_t at;

    printf("A recording on %s stores:\n", text_at(report, "chip"));
    json_array_foreach(json_object_get(report, "columns"), at, column)
        printf("  %s\n", json_string_value(column));
    if (text_at(report, "omitted") != NULL)
        printf("Left out: %s\n", text_at(report, "omitted"));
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
    json_t *report = counters_report_new(catalog), *columns = json_array();
    for (size_t i = 0; i < header.metric_count; i++)
        json_array_append_new(columns, json_string(header.metrics[i].name));
    json_object_update_new(
        report, json_pack("{so ss? s[o]}", "columns", columns, "omitted",
                          header.omitted[0] != '\0' ? header.omitted : NULL, "sets",
                          counters_set_new(chip, selection.counters, selection.counter_count)));
    return counters_print(options, report, print_recording);
}
