#include "tools/selftest/print.h"

#include "codec/json_text.h"

#include <stdio.h>
#include <string.h>

#define ROW_FORMAT "%-9s  %-18s  %8s  %18s  %8s  %s\n"

struct table_cell {
    char text[64];
};

void selftest_print_gpu(const json_t *report)
{
    if (json_is_true(json_object_get(report, "simulated")))
        puts("SIMULATED: the loads and the readings come from a scenario, not from a GPU.");
    printf("GPU %d: %s, %d SMs, %s\n", (int)json_integer_value(json_object_get(report, "gpu")),
           member_text(report, "name"), (int)json_integer_value(json_object_get(report, "sms")),
           member_text(report, "uuid"));
}

void selftest_print_source(const char *source)
{
    printf("\nSource %s (ratios, and GB/s for PCIe)\n", source);
    printf(ROW_FORMAT, "LOAD", "FIELD", "EXPECTED", "ACCEPTED", "MEASURED", "RESULT");
    fflush(stdout);
}

static struct table_cell number_at(const json_t *check, const char *key)
{
    const json_t *number = json_object_get(check, key);
    bool is_rate = strstr(member_text(check, "field"), "_BYTES") != NULL;
    bool is_code = strstr(member_text(check, "field"), "_XID") != NULL;
    struct table_cell cell = {"-"};

    if (json_is_number(number))
        snprintf(cell.text, sizeof(cell.text), "%.*f",
                 is_code   ? 0
                 : is_rate ? 3
                           : 4,
                 json_number_value(number) / (is_rate ? 1e9 : 1));
    return cell;
}

/* Without DCGM_FI_PROF_ or DCGM_FI_DEV_. */
static const char *short_name(const char *field)
{
    const char *rest = strchr(field + strlen("DCGM_FI_"), '_');

    return rest != NULL ? rest + 1 : field;
}

static void print_reason(const json_t *reason)
{
    printf("  %s: %s\n", member_text(reason, "status"), member_text(reason, "text"));
    if (member_text(reason, "remedy")[0] != '\0')
        printf("  %s\n", member_text(reason, "remedy"));
}

void selftest_print_checks(const json_t *checks, size_t first)
{
    for (size_t i = first; i < json_array_size(checks); i++) {
        const json_t *check = json_array_get(checks, i);
        const json_t *reason = json_object_get(check, "reason");
        const char *result = member_text(check, "result");
        struct table_cell range = {"-"};

        if (reason == NULL)
            snprintf(range.text, sizeof(range.text), "%s to %s", number_at(check, "low").text,
                     number_at(check, "high").text);
        printf(ROW_FORMAT, member_text(check, "load"), short_name(member_text(check, "field")),
               number_at(check, "expected").text, range.text, number_at(check, "measured").text,
               strcmp(result, "fail") == 0 ? "FAIL" : result);
        /* A run of rows with one reason gives it once. */
        if (reason != NULL &&
            !json_equal(reason, json_object_get(json_array_get(checks, i + 1), "reason")))
            print_reason(reason);
    }
    fflush(stdout);
}

static size_t count_results(const json_t *checks, const char *result)
{
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(checks); i++)
        count += strcmp(member_text(json_array_get(checks, i), "result"), result) == 0;
    return count;
}

void selftest_print_summary(const json_t *report)
{
    const json_t *sources = json_object_get(report, "sources");

    putchar('\n');
    for (size_t i = 0; i < json_array_size(sources); i++) {
        const json_t *source = json_array_get(sources, i);
        const json_t *checks = json_object_get(source, "checks");
        printf("%s: %s (%zu passed, %zu failed, %zu skipped, %zu could not run)\n",
               member_text(source, "source"), member_text(source, "result"),
               count_results(checks, "pass"), count_results(checks, "fail"),
               count_results(checks, "skipped"), count_results(checks, "error"));
    }
    printf("Result: %s\n", member_text(report, "result"));
}
