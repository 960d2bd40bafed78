/* dcgmi diag: DCGM's flags and output around the check. */
#include "base/text.h"
#include "compat/dcgmi/diag/elsewhere.h"
#include "compat/dcgmi/diag/flags.h"
#include "compat/dcgmi/diag/json.h"
#include "compat/dcgmi/diag/run.h"
#include "compat/dcgmi/diag/table.h"
#include "compat/dcgmi/diag/target.h"
#include "compat/dcgmi/remote.h"
#include "config/flags.h"
#include "rpc/client/engine_address.h"
#include "tools/check/here.h"

#include <inttypes.h>
#include <string.h>

#define IGNORED "Has no meaning here."

enum {
    MAX_ITERATIONS = 10000,
    MAX_TIMEOUT_SECONDS = 30 * 86400,
};

static int fail_for(enum outcome outcome, struct buffer *error)
{
    fail_with(outcome, "%s", error->data);
    buffer_free(error);
    return (int)outcome;
}

static int take_flags(const struct invocation *run, struct diag_plan *plan)
{
    static const struct {
        const char *name;
        bool (*take)(struct diag_plan *plan, const char *text, struct buffer *error);
    } flags[] = {{"expectedNumEntities", plan_take_gpu_count},
                 {"clocksevent-mask", plan_take_slowdowns},
                 {"throttle-mask", plan_take_slowdowns},
                 {"ignoreErrorCodes", plan_take_ignored_errors}};
    struct buffer error = {0};
    int64_t seconds = 0;

    if (!plan_take_tests(plan, option_given(run, "run") ? option_text(run, "run") : "1", &error))
        return fail_for(OUTCOME_NO_SUCH_TEST, &error);
    for (size_t i = 0; i < ARRAY_LEN(flags); i++) {
        const char *text = option_text(run, flags[i].name);
        if (text != NULL && !flags[i].take(plan, text, &error))
            return fail_for(OUTCOME_BAD_PARAMETER, &error);
    }
    for (const struct verb_option *option = run->verb->options; option->name != NULL; option++) {
        if (strcmp(option->help, IGNORED) == 0 && option_given(run, option->name))
            plan_note(plan, arena_printf(plan->arena, "--%s has no meaning here.", option->name));
    }
    int outcome = option_number(run, "timeout", 0, MAX_TIMEOUT_SECONDS, &seconds);
    plan->request.timeout_ns = seconds * SECOND;
    plan->request.fails_early = option_given(run, "fail-early");
    plan->request.wants_dedicated = true;
    return outcome;
}

int diag_make_plan(struct invocation *run, struct diag_plan *plan)
{
    const char *given = option_given(run, "parameters") ? option_text(run, "parameters") : "";
    diag_parameters parameters = {0};
    struct buffer error = {0};
    int outcome = take_flags(run, plan);

    if (outcome != OUTCOME_OK ||
        (outcome = diag_choose_target(run, plan, &parameters)) != OUTCOME_OK)
        return outcome;
    if (!parameters_parse(plan->arena, given, &parameters, &error) ||
        !parameters_apply(&parameters, plan, &error))
        return fail_for(OUTCOME_BAD_PARAMETER, &error);
    return OUTCOME_OK;
}

struct diag_run diag_run_here(const struct invocation *run, const struct diag_plan *plan,
                              const int *connections)
{
    const char *scenario = secure_getenv(SIMULATE_VARIABLE);
    struct check_place place = {
        "dcgmi", .simulate = scenario != NULL && scenario[0] != '\0' ? scenario : NULL,
        .connections = connections};
    struct check_report *report = xcalloc(1, sizeof(*report));

    if (run->host != NULL)
        engine_address_parse(run->host, &place.socket);
    fflush(stdout);
    int signal_number = check_here(&place, &plan->request, report);
    struct diag_run result = diag_results(plan, report);
    /* One that comes as the last test ends must still stop the iterations. */
    if (signal_number != 0 && result.outcome == OUTCOME_OK) {
        result.outcome = OUTCOME_STOPPED;
        result.error = "it was stopped by a signal";
    }
    return result;
}

void diag_run_free(struct diag_run *result)
{
    arena_free(&result->report->arena);
    free(result->report);
}

static void print_text(const struct invocation *run, const struct diag_run *result)
{
    if (result->tests.count > 0)
        diag_print_table(result, option_given(run, "verbose"));
    if (result->report->simulated)
        remark("the GPUs are SIMULATED");
    FOR_EACH(note, result->report->notes)
        remark("%s", *note);
    if (result->error != NULL)
        fail_with(result->outcome, "Unable to complete the diagnostic: %s", result->error);
}

static int iterate(struct invocation *run, const struct diag_plan *plan, int64_t count)
{
    bool as_json = option_given(run, "json");
    bool is_elsewhere =
        run->host != NULL && !engine_address_parse(run->host, &(const char *){NULL});
    ARRAY_OF(struct diag_run) kept = {0};
    int outcome = OUTCOME_OK;
    int64_t done = 0;

    for (; done < count && outcome == OUTCOME_OK; done++) {
        if (!as_json && count > 1)
            printf("\nRunning iteration %" PRId64 " of %" PRId64 "...\n", done + 1, count);
        struct diag_run result =
            is_elsewhere ? diag_run_elsewhere(run, plan) : diag_run_here(run, plan, NULL);
        outcome = result.outcome;
        if (as_json) {
            *ARRAY_ADD(&run->arena, &kept) = result;
        } else {
            print_text(run, &result);
            diag_run_free(&result);
        }
    }
    const char *ending =
        outcome == OUTCOME_OK
            ? arena_printf(&run->arena, "Passed all %" PRId64 " runs of the diagnostic", count)
            : arena_printf(&run->arena,
                           "Aborting the iterative runs, since run %" PRId64 " did not pass.",
                           done);
    if (as_json && count == 1)
        diag_print_json(kept.items);
    else if (as_json)
        diag_print_json_iterations(kept.items, kept.count, outcome == OUTCOME_OK ? NULL : ending);
    else if (count > 1)
        puts(ending);
    FOR_EACH(result, kept)
        diag_run_free(result);
    return outcome;
}

static int run_diag(struct invocation *run)
{
    struct diag_plan plan = {.arena = &run->arena};
    int64_t count = 1;

    if (option_given(run, "json"))
        failures_divert(diag_print_json_error);
    int outcome = option_number(run, "iterations", 1, MAX_ITERATIONS, &count);
    if (outcome == OUTCOME_OK)
        outcome = diag_make_plan(run, &plan);
    failures_divert(NULL);
    for (size_t i = 0; outcome == OUTCOME_OK && i < plan.notes.count; i++)
        remark("%s", plan.notes.items[i]);
    return outcome == OUTCOME_OK ? iterate(run, &plan, count) : outcome;
}

const struct verb diag_verb = {
    "diag",
    "Test whether the GPUs are fit for work",
    "dcgmi diag -r 2",
    run_diag,
    {{'r', "run", "LEVEL|TESTS", false,
      "A level from 1 (the default) to 4, or tests such as memory,diagnostic,pcie."},
     {'i', "entity-id", "LIST", false, "The GPUs, such as 0,1 (default: all)."},
     {0, "gpuList", "LIST", false, "The older name of -i."},
     {'g', "group", "ID", false, "The GPUs of a group."},
     {'p', "parameters", "ITEM" REPEATED, false,
      "Items of the form TEST.NAME=VALUE. It may be repeated."},
     {'c', "configfile", "FILE", false,
      "Parameters for each model of GPU, in YAML. -p wins over it."},
     {'j', "json", NULL, false, "Print JSON."},
     {'v', "verbose", NULL, false, "Show what was measured too."},
     {'t', "timeout", "SECONDS", false, "End a run after this long (default: 0, never)."},
     {0, "iterations", "N", false, "Repeat it, until one run does not pass."},
     {0, "fail-early", NULL, false, "End a run at the first failure."},
     {'n', "expectedNumEntities", "gpu:N", false, "Fail unless the driver lists N GPUs."},
     {0, "clocksevent-mask", "LIST", false, "Slowdowns to ignore, such as SW_THERMAL."},
     {0, "throttle-mask", "LIST", false, "The older name of --clocksevent-mask."},
     {0, "ignoreErrorCodes", "LIST", false, "Errors to ignore, such as 40,101 or gpu0:40."},
     {0, "check-interval", "SECONDS", false, IGNORED},
     {0, "debugLogFile", "FILE", false, IGNORED},
     {'d', "debugLevel", "LEVEL", false, IGNORED},
     {0, "statspath", "DIR", false, IGNORED},
     {0, "statsonfail", NULL, false, IGNORED},
     {0, "watch-frequency", "US", false, IGNORED},
     {0, "enable-heartbeat", NULL, false, IGNORED}},
};
