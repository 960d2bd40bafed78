#include "sources/nvidia/catalog/products.h"
#include "tools/counters/counters.h"

#include <stdio.h>
#include <string.h>

static const char *const purposes[] = {"sampling", "ranges"};

static json_t *report_purpose(const char *name, bool for_ranges)
{
    struct chip chip = {.for_ranges = for_ranges};
    struct catalog *catalog;
    struct reason why;

    TEXT_COPY(chip.name, name);
    if (catalog_open(&chip, &catalog, &why) != STATUS_OK)
        return json_pack("{ss ss}", "status", status_name(why.status), "reason", why.text);
    json_t *report = json_pack("{ss sI}", "status", status_name(STATUS_OK), "metrics",
                               (json_int_t)catalog_count(catalog));
    catalog_free(catalog);
    return report;
}

static json_t *report_chip(const char *name)
{
    json_t *products = json_array();

    for (size_t i = 0; i < product_count(); i++) {
        if (strcmp(product_at(i)->chip, name) == 0)
            json_array_append_new(products, json_string(product_at(i)->name));
    }
    return json_pack("{ss so so so}", "chip", name, "products", products, purposes[0],
                     report_purpose(name, false), purposes[1], report_purpose(name, true));
}

static void print_chip(const json_t *chip)
{
    const json_t *product;
    size_t at;

    printf("%-6s", text_at(chip, "chip"));
    for (size_t i = 0; i < ARRAY_LEN(purposes); i++) {
        const json_t *purpose = json_object_get(chip, purposes[i]);
        if (text_at(purpose, "reason") != NULL)
            printf(" %8s", "-");
        else
            printf(" %8lld", integer_at(purpose, "metrics"));
    }
    json_array_foreach(json_object_get(chip, "products"), at, product)
        printf("%s%s", at == 0 ? "  " : ", ", json_string_value(product));
    putchar('\n');
    for (size_t i = 0; i < ARRAY_LEN(purposes); i++) {
        const char *reason = text_at(json_object_get(chip, purposes[i]), "reason");
        if (reason != NULL)
            printf("%26s(%s)\n", "", reason);
    }
}

static void print_chips(const json_t *report)
{
    const json_t *chip;
    size_t at;

    printf("%-6s %8s %8s  %s\n", "CHIP", "SAMPLING", "RANGES", "PRODUCTS");
    json_array_foreach(json_object_get(report, "chips"), at, chip)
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
    json_t *chips = json_array();
    for (size_t i = 0; i < name_count; i++)
        json_array_append_new(chips, report_chip(names[i]));
    return counters_print(&options, json_pack("{so}", "chips", chips), print_chips);
}
