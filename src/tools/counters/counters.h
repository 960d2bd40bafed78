/* What the verbs of `warpgauge counters` share. */
#pragma once

#include "config/flags.h"
#include "sources/nvidia/catalog/catalog.h"
#include "tools/counters/report.h"

enum {
    NO_GPU_GIVEN = -1
};

struct counters_options {
    const char *program;
    const char *chip;
    const char *scenario;
    int64_t gpu;
    int64_t for_ranges;
    bool json;
};

/* clang-format off */
#define COUNTERS_COMMON_FLAGS(options)                                                      \
    {.name = "simulate", .variable = SIMULATE_VARIABLE, .kind = FLAG_TEXT,                  \
     .value = &(options)->scenario,                                                         \
     .placeholder = "SCENARIO", .help = "Use the simulator's GPUs and its small catalog."}, \
    {.name = "json", .kind = FLAG_BOOL, .value = &(options)->json, .help = "Print JSON."}

#define COUNTERS_CHIP_FLAGS(options)                                                        \
    {.name = "chip", .kind = FLAG_TEXT, .value = &(options)->chip, .placeholder = "NAME",   \
     .help = "A chip or a product, in any case: TU106, \"RTX 2070\". Needs no GPU."},       \
    {.name = "gpu", .kind = FLAG_INTEGER, .value = &(options)->gpu, .placeholder = "INDEX", \
     .max = UINT16_MAX, .help = "The chip of this local GPU. Without --chip, GPU 0."},      \
    {.name = "for", .kind = FLAG_CHOICE, .value = &(options)->for_ranges,                   \
     .placeholder = "sampling|ranges",                                                      \
     .help = "The metrics of device-wide sampling (the default) or of range profiling."},   \
    COUNTERS_COMMON_FLAGS(options)
/* clang-format on */

/* Fills *options and enters the simulator if asked to. */
enum parse_outcome counters_parse_flags(struct command_line *line, struct counters_options *options,
                                        int count, char **arguments);

/* The catalog that the options name; NULL after printing why not. */
struct catalog *counters_open(const struct counters_options *options);

/* Prints the reason, with any suggestions (or NULL) and the cure. Returns the exit status. */
int counters_fail(const struct counters_options *options, const struct reason *why,
                  const struct suggestions *similar);

/* A report that names the chip and what its catalog is for. */
struct counters_report counters_report_of(const struct catalog *catalog);

struct listed_metric *counters_add_metric(struct counters_report *report,
                                          const struct base_metric *metric,
                                          const struct metric_description *about);

/* Prints the report as JSON or through `print_text`, frees it, and returns the exit status. */
int counters_print(const struct counters_options *options, struct counters_report *report,
                   const struct schema *schema, void (*print_text)(const struct counters_report *));

int counters_chips_main(int count, char **arguments);
int counters_list_main(int count, char **arguments);
int counters_describe_main(int count, char **arguments);
int counters_plan_main(int count, char **arguments);
