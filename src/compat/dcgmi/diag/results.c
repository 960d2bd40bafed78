#include "compat/dcgmi/diag/results.h"

#include "compat/dcgmi/outcome.h"
#include "tools/check/print.h"

#include <string.h>

const char *const software_part_names[SOFTWARE_PART_COUNT] = {
    [PART_DENYLIST] = "Denylist",
    [PART_NVML] = "NVML Library",
    [PART_CUDA] = "CUDA Main Library",
    [PART_PERMISSIONS] = "Permissions and OS Blocks",
    [PART_PERSISTENCE] = "Persistence Mode",
    [PART_VARIABLES] = "Environment Variables",
    [PART_REPAIRS] = "Page Retirement/Row Remap",
    [PART_GRAPHICS] = "Graphics Processes",
    [PART_INFOROM] = "Inforom",
};

const char *diag_status_word(enum diag_status status, bool may_warn)
{
    static const char *const words[] = {"Skip", "Pass", "Warn", "Fail"};

    return words[status == DIAG_WARN && !may_warn ? DIAG_FAIL : status];
}

/* Scripts for 3.x know only these parts, so whatever else the driver reports goes under NVML. */
static enum software_part part_of(const struct dcgm_error *error)
{
    static const unsigned ids[][2] = {{9, PART_INFOROM},      {18, PART_PERMISSIONS},
                                      {20, PART_PERMISSIONS}, {22, PART_CUDA},
                                      {23, PART_DENYLIST},    {25, PART_GRAPHICS},
                                      {28, PART_VARIABLES},   {29, PART_PERSISTENCE}};

    for (size_t i = 0; i < ARRAY_LEN(ids); i++) {
        if (ids[i][0] == error->id)
            return (enum software_part)ids[i][1];
    }
    return error->category == CATEGORY_HARDWARE_MEMORY ? PART_REPAIRS : PART_NVML;
}

/* The name that a message of DCGM 4's software test begins with. */
static const char *check_name_of(const struct dcgm_error *error)
{
    switch (error->id) {
    case 52:
        return "Memory Health";
    case 118:
        return "SRAM Threshold Count";
    case 123:
        return "Fabric Manager";
    default:
        return error->id >= 125 && error->id <= 128 ? "GPU Recovery State"
                                                    : software_part_names[part_of(error)];
    }
}

/* Two of DCGM's tests may share a load. What is one's own does not fail the other. */
static bool belongs_to_another(const struct diag_plan *plan, enum diag_test test,
                               enum check_test check, const struct check_finding *finding)
{
    enum check_cause cause = finding->cause;
    bool is_of_power = cause == FOUND_LOW_POWER ||
                       strcmp(finding->code, DCGM_ERROR_PREFIX "ENFORCED_POWER_LIMIT") == 0;
    bool is_slow =
        cause == FOUND_SLOW_MEMORY || cause == FOUND_LOW_RATE || cause == FOUND_SLOWER_THAN_OTHERS;
    enum diag_test owner = is_of_power                           ? DIAG_POWER
                           : is_slow && check == CHECK_MEMORY    ? DIAG_BANDWIDTH
                           : is_slow && check == CHECK_SUSTAINED ? DIAG_STRESS
                                                                 : test;

    return owner != test && (plan->tests & DIAG_BIT(owner)) != 0;
}

static void add_message(struct arena *arena, struct diag_result *result,
                        struct diag_message message, enum diag_status status)
{
    FOR_EACH(earlier, result->messages) {
        if (strcmp(earlier->text, message.text) == 0)
            return;
    }
    *ARRAY_ADD(arena, &result->messages) = message;
    result->status = status > result->status ? status : result->status;
}

/* Scripts take Skip for a pass, so a test that did not run fails. Its severity isolates no GPU. */
static void add_finding(struct arena *arena, enum diag_test test, const char *subject,
                        const struct check_finding *finding, struct diag_result *result)
{
    const struct dcgm_error *error = dcgm_error_of_code(finding->code);
    bool not_run = finding->verdict == CHECK_NOT_RUN, is_error = finding->verdict > CHECK_PASS;
    bool is_named = test == DIAG_SOFTWARE && is_error;
    struct diag_message message = {
        arena_printf(arena, "%s%s%s%s%s%s%s", is_named ? check_name_of(error) : "",
                     is_named ? ": " : "", subject, not_run ? "Not run: " : "", finding->text,
                     is_error ? " " : "", is_error ? finding->remedy : ""),
        is_error ? error : NULL, not_run ? ~0U : 1U << part_of(error)};

    if (not_run && (error->severity == ERROR_ISOLATE || error->severity == ERROR_RESET))
        message.error = dcgm_error_of_code(DCGM_ERROR_PREFIX "TEST_SKIPPED");
    add_message(arena, result, message,
                !is_error                        ? DIAG_SKIP
                : finding->verdict == CHECK_WARN ? DIAG_WARN
                                                 : DIAG_FAIL);
}

static void add_gpu(const struct diag_plan *plan, struct arena *arena, const struct check_gpu *gpu,
                    struct diag_outcome *outcome)
{
    struct diag_result *result = gpu->gpu.known ? ARRAY_ADD(arena, &outcome->gpus) : &outcome->node;
    const char *subject = gpu->gpu.known ? "" : arena_printf(arena, "The GPU at %s: ", gpu->bus_id);

    result->gpu = gpu->gpu;
    FOR_EACH(test, gpu->tests) {
        if ((diag_tests[outcome->test].checks & CHECK_BIT(test->test)) == 0)
            continue;
        if (test->verdict != CHECK_NOT_APPLICABLE && result->status == DIAG_SKIP)
            result->status = DIAG_PASS;
        FOR_EACH(finding, test->findings) {
            if (!belongs_to_another(plan, outcome->test, test->test, finding))
                add_finding(arena, outcome->test, subject, finding, result);
        }
        FOR_EACH(measure, test->measures)
            add_message(arena, result,
                        (struct diag_message){.text = measure_sentence(arena, measure)}, DIAG_SKIP);
    }
    outcome->status = result->status > outcome->status ? result->status : outcome->status;
}

static void add_node(const struct diag_plan *plan, struct check_report *report,
                     struct diag_outcome *outcome)
{
    struct arena *arena = &report->arena;

    FOR_EACH(finding, report->findings)
        add_finding(arena, DIAG_SOFTWARE, "", finding, &outcome->node);
    if (report->simulated)
        add_message(arena, &outcome->node, (struct diag_message){.text = "The GPUs are simulated."},
                    DIAG_SKIP);
    FOR_EACH(note, plan->notes)
        add_message(arena, &outcome->node, (struct diag_message){.text = *note}, DIAG_SKIP);
    FOR_EACH(note, report->notes)
        add_message(arena, &outcome->node, (struct diag_message){.text = *note}, DIAG_SKIP);
    outcome->status = outcome->node.status;
}

static bool asks_to_isolate(const struct diag_result *result)
{
    FOR_EACH(message, result->messages) {
        if (message->error != NULL && message->error->severity == ERROR_ISOLATE)
            return true;
    }
    return false;
}

static bool meets_another_check(const struct check_report *report)
{
    FOR_EACH(gpu, report->gpus) {
        FOR_EACH(test, gpu->tests) {
            FOR_EACH(finding, test->findings) {
                if (finding->cause == FOUND_OTHER_CHECK)
                    return true;
            }
        }
    }
    return false;
}

static int outcome_of(const struct diag_run *run)
{
    static const int early[CHECK_ENDING_COUNT] = {[ENDED_AT_TIMEOUT] = OUTCOME_TIMEOUT,
                                                  [ENDED_CANCELLED] = OUTCOME_STOPPED,
                                                  [ENDED_NO_ENGINE] = OUTCOME_NO_ENGINE,
                                                  [ENDED_NO_GPUS] = OUTCOME_DIAG_FAILED,
                                                  [ENDED_BAD_REQUEST] = OUTCOME_BAD_PARAMETER};
    const struct check_report *report = run->report;
    bool isolates = false;

    FOR_EACH(test, run->tests) {
        isolates |= asks_to_isolate(&test->node);
        FOR_EACH(gpu, test->gpus)
            isolates |= asks_to_isolate(gpu);
    }
    if (isolates)
        return OUTCOME_ISOLATE;
    if (report->verdict != CHECK_FAIL && early[report->ending] != OUTCOME_OK)
        return early[report->ending];
    if (report->verdict != CHECK_FAIL && meets_another_check(report))
        return OUTCOME_DIAG_RUNNING;
    return report->verdict == CHECK_PASS ? OUTCOME_OK : OUTCOME_DIAG_FAILED;
}

struct diag_run diag_results(const struct diag_plan *plan, struct check_report *report)
{
    struct diag_run run = {.report = report};

    if (report->ending != ENDED_WHOLE && report->ending != ENDED_AT_FAILURE)
        run.error = report->error;
    for (enum diag_test test = 0; report->gpus.count > 0 && test < DIAG_TEST_COUNT; test++) {
        if ((plan->tests & DIAG_BIT(test)) == 0)
            continue;
        struct diag_outcome *outcome = ARRAY_ADD(&report->arena, &run.tests);
        outcome->test = test;
        if (test == DIAG_SOFTWARE)
            add_node(plan, report, outcome);
        FOR_EACH(gpu, report->gpus)
            add_gpu(plan, &report->arena, gpu, outcome);
    }
    run.outcome = outcome_of(&run);
    return run;
}
