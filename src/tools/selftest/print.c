#include "tools/selftest/print.h"

#include <stdio.h>
#include <string.h>

#define ROW_FORMAT "%-9s  %-18s  %8s  %18s  %8s  %s\n"

struct table_cell {
    char text[64];
};

void selftest_print_gpu(const struct doc_selftest *report)
{
    if (report->simulated)
        puts("SIMULATED: the loads and the readings come from a scenario, not from a GPU.");
    printf("GPU %d: %s, %d SMs, %s\n", report->gpu, report->name, report->sms, report->uuid);
}

void selftest_print_source(const char *source)
{
    printf("\nSource %s (ratios, and GB/s for PCIe)\n", source);
    printf(ROW_FORMAT, "LOAD", "FIELD", "EXPECTED", "ACCEPTED", "MEASURED", "RESULT");
    fflush(stdout);
}

static struct table_cell figure(const struct doc_check *check, bool known, double number)
{
    bool is_rate = strstr(check->field, "_BYTES") != NULL;
    bool is_code = strstr(check->field, "_XID") != NULL;
    struct table_cell cell = {"-"};

    if (known)
        snprintf(cell.text, sizeof(cell.text), "%.*f",
                 is_code   ? 0
                 : is_rate ? 3
                           : 4,
                 number / (is_rate ? 1e9 : 1));
    return cell;
}

/* Without DCGM_FI_PROF_ or DCGM_FI_DEV_. */
static const char *short_name(const char *field)
{
    const char *rest = strchr(field + strlen("DCGM_FI_"), '_');

    return rest != NULL ? rest + 1 : field;
}

static void print_row(const struct doc_check *check)
{
    bool is_measured = check->reason == NULL;
    struct table_cell range = {"-"};

    if (is_measured)
        snprintf(range.text, sizeof(range.text), "%s to %s", figure(check, true, check->low).text,
                 figure(check, true, check->high).text);
    printf(ROW_FORMAT, check->load, short_name(check->field),
           figure(check, check->expected.known, check->expected.value).text, range.text,
           figure(check, is_measured, check->measured).text,
           check->result == RESULT_FAIL ? "FAIL" : result_name(check->result));
}

static bool is_same_reason(const struct doc_reason *a, const struct doc_reason *b)
{
    return b != NULL && a->status == b->status && strcmp(a->text, b->text) == 0 &&
           strcmp(a->remedy, b->remedy) == 0;
}

void selftest_print_checks(const struct doc_source_test *test, size_t first)
{
    for (size_t i = first; i < test->checks.count; i++) {
        const struct doc_check *check = &test->checks.items[i];
        const struct doc_reason *reason = check->reason;

        print_row(check);
        /* A run of rows with one reason gives it once. */
        if (reason == NULL ||
            (i + 1 < test->checks.count && is_same_reason(reason, check[1].reason)))
            continue;
        printf("  %s: %s\n", status_name(reason->status), reason->text);
        if (reason->remedy[0] != '\0')
            printf("  %s\n", reason->remedy);
    }
    fflush(stdout);
}

void selftest_print_summary(const struct doc_selftest *report)
{
    putchar('\n');
    FOR_EACH(test, report->sources) {
        size_t counts[RESULT_COUNT] = {0};
        FOR_EACH(check, test->checks)
            counts[check->result]++;
        printf("%s: %s (%zu passed, %zu failed, %zu skipped, %zu could not run)\n", test->source,
               result_name(test->result), counts[RESULT_PASS], counts[RESULT_FAIL],
               counts[RESULT_SKIPPED], counts[RESULT_ERROR]);
    }
    printf("Result: %s\n", result_name(report->result));
}
