#include "tools/counters/counters.h"

#include "base/text.h"
#include "codec/codec.h"
#include "daemon/simulation.h"
#include "tools/common/commands.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    REPORT_FORMAT = 1
};

static const struct counters_verb {
    const char *name;
    int (*run)(int count, char **arguments);
    const char *summary;
} verbs[] = {
    {"chips", counters_chips_main, "List the chips, their products and their numbers of metrics"},
    {"list", counters_list_main, "List or search a chip's metrics"},
    {"describe", counters_describe_main, "Show a metric's meaning, unit and sub-metrics"},
    {"plan", counters_plan_main, "Count the passes of a set, and split it into single-pass sets"},
};

enum parse_outcome counters_parse_flags(struct command_line *line, struct counters_options *options,
                                        int count, char **arguments)
{
    *options = (struct counters_options){.program = arguments[0], .gpu = NO_GPU_GIVEN};
    enum parse_outcome outcome = flags_parse(line, count, arguments);

    if (outcome != PARSE_RUN)
        return outcome;
    if (options->chip != NULL && options->gpu != NO_GPU_GIVEN)
        return flags_fail(options->program, "give --chip or --gpu, not both");
    if (options->scenario != NULL && !simulation_enter_self(options->scenario))
        return PARSE_FAILED;
    if (options->scenario != NULL)
        fprintf(stderr, "%s: this catalog is simulated\n", options->program);
    return PARSE_RUN;
}

int counters_fail(const struct counters_options *options, const struct reason *why,
                  const struct suggestions *similar)
{
    size_t count = similar != NULL ? similar->count : 0;
    struct reason shown = *why;

    text_make_printable(shown.text);
    fprintf(stderr, "%s: %s\n", options->program, shown.text);
    for (size_t i = 0; i < count; i++)
        fprintf(stderr, "%s  %s\n", i == 0 ? "Did you mean one of these?\n" : "",
                similar->best[i].name);
    if (why->status == STATUS_NO_LIBRARY)
        fputs("CUPTI 12.6 to 13.1 need no GPU or driver. To install one, run:\n"
              "  warpgauge-install-cupti\n"
              "To choose among several, set " CUPTI_DIRECTORY_VARIABLE " to its folder.\n",
              stderr);
    return EXIT_FAILURE;
}

struct catalog *counters_open(const struct counters_options *options)
{
    struct suggestions similar = {0};
    struct catalog *catalog = NULL;
    struct reason why;
    struct chip chip;
    enum status status = options->chip != NULL
                             ? chip_resolve(options->chip, &chip, &similar, &why)
                             : chip_of_gpu((unsigned)max_i64(options->gpu, 0), &chip, &why);

    chip.for_ranges = options->for_ranges != 0;
    if (status == STATUS_OK && catalog_open(&chip, &catalog, &why) == STATUS_OK)
        return catalog;
    counters_fail(options, &why, &similar);
    if (status != STATUS_OK && options->chip == NULL)
        fputs("With --chip NAME, such as --chip H100, no GPU is needed.\n", stderr);
    return NULL;
}

struct counters_report counters_report_of(const struct catalog *catalog)
{
    const struct chip *chip = catalog_chip(catalog);

    return (struct counters_report){.chip = chip->name,
                                    .purpose = chip->for_ranges ? "ranges" : "sampling"};
}

struct listed_metric *counters_add_metric(struct counters_report *report,
                                          const struct base_metric *metric,
                                          const struct metric_description *about)
{
    struct arena *arena = &report->arena;
    struct listed_metric *listed = ARRAY_ADD(arena, &report->metrics);

    *listed = (struct listed_metric){.name = metric->name,
                                     .type = metric_type_name(metric->type),
                                     .unit = arena_text(arena, about->unit),
                                     .hardware_unit = arena_text(arena, about->hardware_unit),
                                     .description = arena_text(arena, about->text)};
    return listed;
}

int counters_print(const struct counters_options *options, struct counters_report *report,
                   const struct schema *schema, void (*print_text)(const struct counters_report *))
{
    report->version = REPORT_FORMAT;
    report->simulated = options->scenario != NULL;
    if (options->json)
        codec_print(schema, report, stdout);
    else
        print_text(report);
    arena_free(&report->arena);
    return EXIT_SUCCESS;
}

static int print_usage(FILE *to, int exit_status)
{
    fputs("Usage: warpgauge counters COMMAND [flags]\n\n"
          "The catalog of hardware counters. It needs CUPTI, but no GPU.\n\nCommands:\n",
          to);
    for (size_t i = 0; i < ARRAY_LEN(verbs); i++)
        fprintf(to, "  %-10s%s\n", verbs[i].name, verbs[i].summary);
    fputs("\nEach command has --help.\n\nExample:\n  warpgauge counters list --chip H100 tensor\n",
          to);
    return exit_status;
}

int counters_main(int count, char **arguments)
{
    struct suggestions similar = {0};
    char display_name[64];

    if (count < 2)
        return print_usage(stderr, EXIT_FAILURE);
    if (strcmp(arguments[1], "--help") == 0 || strcmp(arguments[1], "-h") == 0)
        return print_usage(stdout, EXIT_SUCCESS);
    for (size_t i = 0; i < ARRAY_LEN(verbs); i++) {
        if (strcmp(arguments[1], verbs[i].name) == 0) {
            snprintf(display_name, sizeof(display_name), "%s %s", arguments[0], verbs[i].name);
            arguments[1] = display_name;
            return verbs[i].run(count - 1, arguments + 1);
        }
        suggestions_offer(&similar, arguments[1], verbs[i].name);
    }
    flags_fail(arguments[0], "there is no command \"%s\"; did you mean \"%s\"?", arguments[1],
               similar.best[0].name);
    return EXIT_FAILURE;
}
