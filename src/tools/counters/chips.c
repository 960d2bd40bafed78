#include "sources/nvidia/catalog/products.h"
#include "tools/counters/counters.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static struct catalog_size measure(struct arena *arena, const char *name, bool for_ranges)
{
    struct chip chip = {.for_ranges = for_ranges};
    struct catalog *catalog;
    struct reason why;

    TEXT_COPY(chip.name, name);
    if (catalog_open(&chip, &catalog, &why) != STATUS_OK)
        return (struct catalog_size){.status = why.status, .reason = arena_text(arena, why.text)};
    int64_t count = (int64_t)catalog_count(catalog);
    catalog_free(catalog);
    return (struct catalog_size){.status = STATUS_OK, .metrics = integer_if(true, count)};
}

static void add_chip(struct counters_report *report, const char *name)
{
    struct arena *arena = &report->arena;
    struct listed_chip *chip = ARRAY_ADD(arena, &report->chips);

    chip->chip = name;
    chip->sampling = measure(arena, name, false);
    chip->ranges = measure(arena, name, true);
    for (size_t i = 0; i < product_count(); i++) {
        if (strcmp(product_at(i)->chip, name) == 0)
            *ARRAY_ADD(arena, &chip->products) = product_at(i)->name;
    }
}

static void print_chip(const struct listed_chip *chip)
{
    const struct catalog_size sizes[] = {chip->sampling, chip->ranges};

    printf("%-6s", chip->chip);
    for (size_t i = 0; i < ARRAY_LEN(sizes); i++) {
        if (sizes[i].metrics.known)
            printf(" %8" PRId64, sizes[i].metrics.value);
        else
            printf(" %8s", "-");
    }
    FOR_EACH(product, chip->products)
        printf("%s%s", product == chip->products.items ? "  " : ", ", *product);
    putchar('\n');
    for (size_t i = 0; i < ARRAY_LEN(sizes); i++) {
        if (sizes[i].reason != NULL)
            printf("%26s(%s)\n", "", sizes[i].reason);
    }
}

static void print_chips(const struct counters_report *report)
{
    printf("%-6s %8s %8s  %s\n", "CHIP", "SAMPLING", "RANGES", "PRODUCTS");
    FOR_EACH(chip, report->chips)
        print_chip(chip);
}

int counters_chips_main(int count, char **arguments)
{
    struct counters_options options;
    const struct flag flags[] = {COUNTERS_COMMON_FLAGS(&options)};
    struct command_line line = {
        .usage = "warpgauge counters chips [flags]",
        .summary = "List the chips that CUPTI knows, with how many base metrics each has.",
        .example = "warpgauge counters chips",
        .flags = flags,
        .flag_count = ARRAY_LEN(flags),
    };
    enum parse_outcome outcome = counters_parse_flags(&line, &options, count, arguments);
    const char *const *names;
    size_t name_count;
    struct reason why;

    if (outcome != PARSE_RUN)
        return outcome == PARSE_FAILED;
    if (chips_list(&names, &name_count, &why) != STATUS_OK)
        return counters_fail(&options, &why, NULL);
    struct counters_report report = {0};
    for (size_t i = 0; i < name_count; i++)
        add_chip(&report, names[i]);
    return counters_print(&options, &report, &chips_schema, print_chips);
}
