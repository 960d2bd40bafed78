#include "sources/nvidia/catalog/complete.h"
#include "sources/nvidia/catalog/split.h"
#include "tools/counters/fields.h"
#include "tools/counters/recording.h"
#include "tools/counters/sets.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    NO_PACKING_GIVEN = -1
};

static struct counters_report report_split(const struct catalog *catalog,
                                           const struct metric_list *wanted,
                                           const struct split *split)
{
    struct counters_report report = counters_report_of(catalog);

    report.passes = split->passes;
    for (size_t i = 0; i < split->set_count; i++) {
        const char *members[SPLIT_MAX_METRICS];
        size_t count = split_members(split->sets[i], wanted->names, members);
        counters_add_set(&report, catalog_chip(catalog), members, count);
    }
    for (size_t i = 0; i < wanted->count; i++) {
        if (split->passes_alone[i] > 1)
            *ARRAY_ADD(&report.arena, &report.multi_pass) =
                (struct multi_pass_metric){wanted->names[i], split->passes_alone[i]};
    }
    return report;
}

static void print_split(const struct counters_report *report)
{
    printf("Together on %s: %zu pass%s\n", report->chip, report->passes,
           report->passes == 1 ? "" : "es");
    counters_print_sets(report);
    if (report->multi_pass.count > 0)
        puts("\nIn no set, as each takes several passes even alone:");
    FOR_EACH(metric, report->multi_pass)
        printf("  %s (%zu passes)\n", metric->metric, metric->passes);
}

static int plan_metrics(const struct counters_options *options, const struct catalog *catalog,
                        const struct command_line *line)
{
    struct suggestions similar = {0};
    struct metric_list wanted;
    struct split split;
    struct reason why;

    if (catalog_complete_list(catalog, line->operands, line->operand_count, &wanted, &similar,
                              &why) != STATUS_OK ||
        split_metrics(catalog_chip(catalog), wanted.names, wanted.count, &split, &why) != STATUS_OK)
        return counters_fail(options, &why, &similar);
    struct counters_report report = report_split(catalog, &wanted, &split);
    return counters_print(options, &report, &split_schema, print_split);
}

static enum parse_outcome check_request(const struct counters_options *options, bool has_metrics,
                                        bool has_fields, bool has_recording, int64_t packing)
{
    if (has_metrics + has_fields + has_recording != 1)
        return flags_fail(options->program, "give either metrics or --fields or --record");
    if (has_recording && options->for_ranges)
        return flags_fail(options->program, "a recording samples, so --for ranges does not apply");
    if (has_fields && options->for_ranges)
        return flags_fail(options->program, "fields are sampled, so --for ranges does not apply");
    if (!has_fields && packing != NO_PACKING_GIVEN)
        return flags_fail(options->program, "--packing applies only to --fields");
    return PARSE_RUN;
}

static int run(const struct counters_options *options, const struct command_line *line,
               char *fields, const char *recording, int64_t packing)
{
    struct plan plan = {0};

    plan_init(&plan);
    if (check_request(options, line->operand_count > 0, fields != NULL, recording != NULL,
                      packing) != PARSE_RUN ||
        counters_want_fields(options->program, fields, &plan) != PARSE_RUN)
        return EXIT_FAILURE;
    struct catalog *catalog = counters_open(options);
    if (catalog == NULL)
        return EXIT_FAILURE;
    int exit_status;
    if (recording != NULL)
        exit_status = counters_plan_recording(options, catalog, recording);
    else if (fields != NULL)
        exit_status = counters_plan_fields(options, catalog, &plan,
                                           (enum packing)max_i64(packing, PACK_TIGHT));
    else
        exit_status = plan_metrics(options, catalog, line);
    plan_clear(&plan);
    catalog_free(catalog);
    return exit_status;
}

int counters_plan_main(int count, char **arguments)
{
    struct counters_options options;
    struct buffer fields = {0};
    const char *recording = NULL;
    int64_t packing = NO_PACKING_GIVEN;
    const struct flag flags[] = {
        {.name = "fields",
         .kind = FLAG_LIST,
         .value = &fields,
         .placeholder = "FIELD,...|all",
         .help = "Show what the engine would sample for these profiling fields, by id or name."},
        {.name = "packing",
         .kind = FLAG_CHOICE,
         .value = &packing,
         .placeholder = "tight|apart|bare",
         .help =
             "With --fields: fewest sets (the default), one SM field a set, or one field a set."},
        {.name = "record",
         .kind = FLAG_TEXT,
         .value = &recording,
         .placeholder = "PRESET|LIST",
         .help = "Show what `warpgauge record` would sample with these --metrics."},
        COUNTERS_CHIP_FLAGS(&options),
    };
    struct command_line line = {
        .usage = "warpgauge counters plan [flags] METRIC... | --fields FIELD,... | --record PRESET",
        .summary = "Count the passes that up to 64 metrics take together, and split them into the\n"
                   "fewest single-pass sets found. A base name gets its default sub-metric.",
        .example = "warpgauge counters plan --chip A100 sm__cycles_active dram__read_throughput",
        .flags = flags,
        .flag_count = ARRAY_LEN(flags),
        .max_operands = SPLIT_MAX_METRICS,
    };
    enum parse_outcome outcome = counters_parse_flags(&line, &options, count, arguments);
    int exit_status = outcome == PARSE_RUN ? run(&options, &line, fields.data, recording, packing)
                                           : outcome == PARSE_FAILED;

    buffer_free(&fields);
    return exit_status;
}
