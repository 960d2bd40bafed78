#include "tools/check/print.h"

#include <stdio.h>
#include <string.h>

#define ROW "  %-12s%-9s%-27s%-13s%s"

const char *verdict_word(enum check_verdict verdict)
{
    static const char *const words[CHECK_VERDICT_COUNT] = {
        [CHECK_NOT_APPLICABLE] = "n/a", [CHECK_NOTE] = "note",       [CHECK_PASS] = "pass",
        [CHECK_WARN] = "WARN",          [CHECK_NOT_RUN] = "NOT RUN", [CHECK_FAIL] = "FAIL"};

    return words[verdict];
}

static const struct quantity_form {
    const char *label, *prefix, *unit;
    double per_unit;
    int decimals;
    bool shows_share;
} forms[CHECK_QUANTITY_COUNT] = {
    [MEASURED_MEMORY_TESTED] = {"tested", "", " GiB", 1024.0 * MIB, 1, true},
    [MEASURED_MEMORY_BANDWIDTH] = {"bandwidth", "", " GB/s", 1e9, 0, true},
    [MEASURED_SMS] = {"SMs in", "", "", 1, 0, false},
    [MEASURED_RATE] = {"rate of", "", " Top/s", 1e12, 1, true},
    [MEASURED_PCIE_WIDTH] = {"width", "x", "", 1, 0, false},
    [MEASURED_PCIE_GENERATION] = {"generation", "", "", 1, 0, false},
    [MEASURED_COPY_IN] = {"copies from", "", " GB/s", 1e9, 1, true},
    [MEASURED_COPY_OUT] = {"copies to", "", " GB/s", 1e9, 1, true},
    [MEASURED_REPLAYS] = {"replays", "", "", 1, 0, false},
    [MEASURED_NVLINKS_UP] = {"links up", "", "", 1, 0, false},
    [MEASURED_POWER] = {"mean power", "", " W", 1, 0, true},
    [MEASURED_PEAK_POWER] = {"peak power", "", " W", 1, 0, true},
    [MEASURED_SM_CLOCK] = {"SM clock", "", " MHz", 1e6, 0, true},
    [MEASURED_TEMPERATURE] = {"temperature", "", " C", 1, 0, false},
    [MEASURED_MEMORY_TEMPERATURE] = {"memory temperature", "", " C", 1, 0, false},
};

static const char *amount(struct arena *arena, const struct quantity_form *form, double value)
{
    return arena_printf(arena, "%s%.*f%s", form->prefix, form->decimals, value / form->per_unit,
                        form->unit);
}

static const char *expectation(struct arena *arena, const struct check_measure *measure)
{
    static const char *const bases[CHECK_BASIS_COUNT] = {[BASIS_OWN] = "",
                                                         [BASIS_PEAK] = " peak",
                                                         [BASIS_LIMIT] = " limit",
                                                         [BASIS_OTHERS] = " on the others",
                                                         [BASIS_ASKED] = " asked for"};
    const struct quantity_form *form = &forms[measure->quantity];

    if (!measure->expected.known)
        return "";
    const char *text =
        arena_printf(arena, "%s%s", amount(arena, form, measure->expected.value),
                     measure->quantity == MEASURED_MEMORY_TESTED ? " free" : bases[measure->basis]);
    return form->shows_share ? arena_printf(arena, "%s (%.0f%%)", text,
                                            100 * measure->measured / measure->expected.value)
                             : text;
}

static const char *label_of(struct arena *arena, const struct check_measure *measure)
{
    bool is_copy = measure->quantity == MEASURED_COPY_IN || measure->quantity == MEASURED_COPY_OUT;
    const char *of = is_copy && measure->of[0] == '\0' ? "the host" : measure->of;

    return arena_printf(arena, "%s%s%s", forms[measure->quantity].label, of[0] != '\0' ? " " : "",
                        of);
}

const char *measure_sentence(struct arena *arena, const struct check_measure *measure)
{
    return arena_printf(arena, "%s: %s%s%s.", label_of(arena, measure),
                        amount(arena, &forms[measure->quantity], measure->measured),
                        measure->expected.known ? ", against " : "", expectation(arena, measure));
}

static void print_row(struct arena *arena, const char *const cells[5])
{
    const char *row = arena_printf(arena, ROW, cells[0], cells[1], cells[2], cells[3], cells[4]);
    size_t length = strlen(row);

    while (length > 0 && row[length - 1] == ' ')
        length--;
    printf("%.*s\n", (int)length, row);
}

/* The arithmetic test has one row for all its pipes: that of the fewest SMs. */
static void print_pipes(struct arena *arena, const struct check_result *result)
{
    const struct check_measure *fewest = NULL;
    size_t pipes = 0;

    FOR_EACH(measure, result->measures) {
        if (measure->quantity != MEASURED_SMS)
            continue;
        pipes++;
        fewest = fewest == NULL || measure->measured < fewest->measured ? measure : fewest;
    }
    if (fewest != NULL)
        print_row(arena,
                  (const char *[]){check_test_name(result->test), verdict_word(result->verdict),
                                   arena_printf(arena, "SMs in each of %zu pipes", pipes),
                                   amount(arena, &forms[MEASURED_SMS], fewest->measured),
                                   expectation(arena, fewest)});
}

static void print_result(struct arena *arena, const struct check_result *result)
{
    const char *test = check_test_name(result->test), *verdict = verdict_word(result->verdict);

    if (result->measures.count == 0) {
        bool explains = result->verdict == CHECK_NOT_APPLICABLE;
        print_row(arena, (const char *[]){test, verdict,
                                          explains ? result->findings.items[0].text : "", "", ""});
    } else if (result->test == CHECK_ARITHMETIC) {
        print_pipes(arena, result);
        return;
    }
    FOR_EACH(measure, result->measures) {
        const struct quantity_form *form = &forms[measure->quantity];
        print_row(arena, (const char *[]){test, verdict, label_of(arena, measure),
                                          amount(arena, form, measure->measured),
                                          expectation(arena, measure)});
        test = verdict = "";
    }
}

static const char *title_of(struct arena *arena, const struct check_gpu *gpu)
{
    return gpu->gpu.known ? arena_printf(arena, "GPU %lld", (long long)gpu->gpu.value)
                          : arena_printf(arena, "GPU at %s", gpu->bus_id);
}

/* Findings that say the same are printed once, with every GPU and test that they concern. */
struct told {
    const struct check_finding *finding;
    text_array gpus; /* their titles */
    unsigned tests;
};
typedef ARRAY_OF(struct told) told_list;

static void gather(struct arena *arena, told_list *list, const check_findings *findings,
                   const char *gpu, enum check_test test)
{
    FOR_EACH(finding, *findings) {
        struct told *told = NULL;
        if (finding->verdict == CHECK_NOT_APPLICABLE)
            continue;
        FOR_EACH(other, *list) {
            if (other->finding->verdict == finding->verdict &&
                strcmp(other->finding->text, finding->text) == 0)
                told = other;
        }
        if (told == NULL)
            (told = ARRAY_ADD(arena, list))->finding = finding;
        if (gpu != NULL && (told->gpus.count == 0 || told->gpus.items[told->gpus.count - 1] != gpu))
            *ARRAY_ADD(arena, &told->gpus) = gpu;
        told->tests |= 1U << test;
    }
}

static void print_told(const struct told *told)
{
    const char *separator = "";

    printf("%s: %s", verdict_word(told->finding->verdict), told->gpus.count == 0 ? "the node" : "");
    FOR_EACH(title, told->gpus) {
        printf("%s%s", separator, separator[0] != '\0' ? *title + strlen("GPU ") : *title);
        separator = ", ";
    }
    separator = " (";
    for (enum check_test test = 0; test < CHECK_TEST_COUNT; test++) {
        if (told->tests >> test & 1) {
            printf("%s%s", separator, check_test_name(test));
            separator = ", ";
        }
    }
    printf("): %s\n", told->finding->text);
}

/* Findings that follow each other and have one remedy are given it once. */
static void print_findings(const told_list *list, enum check_verdict verdict)
{
    const char *remedy = NULL;

    FOR_EACH(told, *list) {
        if (told->finding->verdict != verdict)
            continue;
        if (remedy != NULL && strcmp(remedy, told->finding->remedy) != 0)
            printf("  Remedy: %s\n", remedy);
        print_told(told);
        remedy = verdict > CHECK_PASS ? told->finding->remedy : NULL;
    }
    if (remedy != NULL)
        printf("  Remedy: %s\n", remedy);
}

/* It is the last line, and all that some monitors keep, so it names the worst finding too. */
static void print_verdict(const struct check_report *report, const told_list *list)
{
    size_t passed = 0;

    FOR_EACH(gpu, report->gpus)
        passed += gpu->verdict == CHECK_PASS;
    printf("%s%s:", report->verdict == CHECK_PASS ? "PASS" : verdict_word(report->verdict),
           report->simulated ? " (simulated)" : "");
    if (report->gpus.count == 0) {
        printf(" %s\n", report->error);
        return;
    }
    printf(" %zu of %zu GPU%s passed, in %.1f s.", passed, report->gpus.count,
           report->gpus.count > 1 ? "s" : "", report->seconds);
    FOR_EACH(told, *list) {
        if (told->finding->verdict != report->verdict)
            continue;
        if (told->gpus.count > 0)
            printf(" %s:", told->gpus.items[0]);
        printf(" %s", told->finding->text);
        break;
    }
    putchar('\n');
}

void check_print(const struct check_report *report)
{
    struct arena arena = {0};
    told_list list = {0};

    gather(&arena, &list, &report->findings, NULL, CHECK_SOFTWARE);
    if (report->gpus.count > 0)
        print_row(&arena, (const char *[]){"Test", "Result", "", "Measured", "Expected"});
    FOR_EACH(gpu, report->gpus) {
        const char *title = title_of(&arena, gpu);
        printf("%s%s%s: %s\n", title, gpu->name[0] != '\0' ? ", " : "", gpu->name,
               verdict_word(gpu->verdict));
        FOR_EACH(result, gpu->tests) {
            print_result(&arena, result);
            gather(&arena, &list, &result->findings, title, result->test);
        }
    }
    if (report->gpus.count > 0)
        putchar('\n');
    for (enum check_verdict verdict = CHECK_VERDICT_COUNT; verdict-- > 0;)
        print_findings(&list, verdict);
    if (report->gpus.count > 0 && report->error[0] != '\0')
        printf("note: It ended early: %s.\n", report->error);
    FOR_EACH(note, report->notes)
        printf("note: %s\n", *note);
    print_verdict(report, &list);
    arena_free(&arena);
}
