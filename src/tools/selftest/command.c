/* selftest: known loads against the readings of each source. */
#include "codec/documents.h"
#include "daemon/simulation.h"
#include "tools/common/commands.h"
#include "tools/common/loan.h"
#include "tools/selftest/engine.h"
#include "tools/selftest/print.h"
#include "tools/selftest/trial.h"

#include <string.h>
#include <unistd.h>

#define CONFIRMATION "fault"
enum {
    BUSY_PERCENT = 5,
    MOST_LOOKS = 3,
    EXIT_WRONG = 1,
    EXIT_UNTESTED = 2,
};

static const char *const sources[] = {"gpm", "pm"};

struct selftest_options {
    const char *gpu, *socket, *simulate;
    int64_t source; /* a position in `sources`; past them is all */
    bool force, json, cause_fault, yes;
};

struct selftest {
    struct selftest_options options;
    struct selftest_setting setting;
    struct selftest_gpu gpu;
    struct runner runner;
    struct arena arena; /* of the report */
};

static bool enter_simulation(const struct selftest *test)
{
    struct buffer error = {0};
    bool well = !test->setting.simulated || simulation_enter(test->options.simulate, &error) >= 0;

    if (!well)
        fprintf(stderr, "%s: %s\n", test->setting.program, error.data);
    buffer_free(&error);
    return well;
}

/* Utilisation stays up for a second after work has ended. */
static bool survey_at_rest(struct selftest *test)
{
    for (int looks = 1; selftest_survey(&test->setting, test->options.gpu, &test->gpu); looks++) {
        if (looks == MOST_LOOKS || test->options.force ||
            test->gpu.utilisation_percent < BUSY_PERCENT)
            return true;
        clock_sleep_ns(SECOND);
    }
    return false;
}

static bool may_load(const struct selftest *test)
{
    int percent = test->gpu.utilisation_percent;

    if (test->options.force || (percent >= 0 && percent < BUSY_PERCENT))
        return true;
    fprintf(stderr, "%s: GPU %d ", test->setting.program, test->gpu.number);
    if (percent < 0)
        fputs("gives no utilisation, so it may be busy", stderr);
    else
        fprintf(stderr, "is busy (utilisation %d%%)", percent);
    fputs(". The test would slow other work, and that work would spoil the readings; --force "
          "runs it anyway\n",
          stderr);
    return false;
}

static bool may_fault(const struct selftest *test)
{
    char answer[32] = "";

    if (!test->options.cause_fault || test->options.yes)
        return true;
    if (!isatty(STDIN_FILENO)) {
        fprintf(stderr, "%s: --cause-real-fault needs a terminal to confirm on, or --yes\n",
                test->setting.program);
        return false;
    }
    fprintf(stderr,
            "This causes an Xid 31 on %sGPU %d (%s), once for each source.\n"
            "Monitoring may raise an alert or drain the node, and the GPU may need a reset.\n"
            "Type \"" CONFIRMATION "\" to go on: ",
            test->setting.simulated ? "simulated " : "", test->gpu.number, test->gpu.name);
    if (fgets(answer, sizeof(answer), stdin) != NULL && strcmp(answer, CONFIRMATION "\n") == 0)
        return true;
    fprintf(stderr, "%s: not confirmed, so nothing was run\n", test->setting.program);
    return false;
}

static void run_trials(const struct selftest *test, struct trial *trial)
{
    for (enum load_id load = 0; load < LOAD_COUNT; load++) {
        size_t first = trial->report->checks.count;
        if (load != LOAD_BAD_WRITE)
            trial_run_load(trial, load);
        else if (test->options.cause_fault)
            trial_run_fault(trial);
        if (!test->options.json)
            selftest_print_checks(trial->report, first);
        /* Every source has the idle load's fields, so the source itself was refused. */
        if (trial->report->result == RESULT_SKIPPED)
            break;
    }
}

static void test_source(struct selftest *test, struct doc_source_test *report)
{
    struct engine_link link;
    struct trial trial = {&link.client, &test->runner, test->gpu.uuid, &test->arena, report};

    if (!selftest_open_engine(&link, &test->setting, report->source, test->gpu.uuid)) {
        report->result = RESULT_ERROR;
        return;
    }
    if (!test->options.json)
        selftest_print_source(report->source);
    run_trials(test, &trial);
    /* The next source starts from rest. If this fails, so does its first load. */
    runner_run(&test->runner, LOAD_IDLE, &(struct reason){0});
    link_close(&link);
}

static int test_sources(struct selftest *test)
{
    const struct selftest_options *options = &test->options;
    enum result worst = RESULT_SKIPPED;
    struct doc_selftest report = {.version = SELFTEST_FORMAT,
                                  .simulated = test->setting.simulated,
                                  .gpu = test->gpu.number,
                                  .uuid = test->gpu.uuid,
                                  .name = test->gpu.name,
                                  .sms = test->runner.device.sm_count};

    if (!options->json)
        selftest_print_gpu(&report);
    for (size_t i = 0; i < ARRAY_LEN(sources); i++) {
        if ((size_t)options->source != i && (size_t)options->source < ARRAY_LEN(sources))
            continue;
        struct doc_source_test *source = ARRAY_ADD(&test->arena, &report.sources);
        source->source = sources[i];
        test_source(test, source);
        worst = source->result > worst ? source->result : worst;
    }
    report.result = worst;
    if (options->json)
        codec_print(&selftest_schema, &report, stdout);
    else
        selftest_print_summary(&report);
    arena_free(&test->arena);
    /* The usual status for this, 1, would say that a reading was wrong. */
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "%s: cannot write to standard output\n", test->setting.program);
        return worst == RESULT_FAIL ? EXIT_WRONG : EXIT_UNTESTED;
    }
    return worst == RESULT_PASS ? 0 : worst == RESULT_FAIL ? EXIT_WRONG : EXIT_UNTESTED;
}

static int run(struct selftest *test)
{
    const struct loan_request loan = {test->setting.program, test->options.socket, test->gpu.uuid,
                                      test->setting.simulated};
    struct client lender;
    struct reason why;
    int status = EXIT_UNTESTED;

    if (!enter_simulation(test) || !survey_at_rest(test) || !may_load(test) || !may_fault(test) ||
        !loan_take(&lender, &loan))
        return status;
    if (runner_start(&test->runner, test->gpu.uuid, &why) == STATUS_OK)
        status = test_sources(test);
    else
        fprintf(stderr, "%s: cannot run loads on GPU %d: %s\n", test->setting.program,
                test->gpu.number, why.text);
    runner_stop(&test->runner);
    client_close(&lender);
    return status;
}

int selftest_main(int count, char **arguments)
{
    struct selftest test = {.options = {.gpu = "0", .source = ARRAY_LEN(sources)}};
    struct selftest_options *options = &test.options;
    const struct flag flags[] = {
        {"gpu", NULL, NULL, FLAG_TEXT, &options->gpu, "GPU",
         "The GPU to test, by number, UUID or bus id (default 0).", 0, 0},
        {"source", NULL, NULL, FLAG_CHOICE, &options->source, "gpm|pm|all",
         "The source to test (default all).", 0, 0},
        {"force", NULL, NULL, FLAG_BOOL, &options->force, NULL, "Run even if the GPU is busy.", 0,
         0},
        JSON_FLAG(&options->json),
        SOCKET_FLAG(&options->socket),
        {"simulate", NULL, SIMULATE_VARIABLE, FLAG_TEXT, &options->simulate, "SCENARIO",
         "Test a simulated GPU.", 0, 0},
        {"cause-real-fault", NULL, NULL, FLAG_BOOL, &options->cause_fault, NULL,
         "Also cause a real Xid 31, and check that readings recover. Tested only on the simulator.",
         0, 0},
        {"yes", NULL, NULL, FLAG_BOOL, &options->yes, NULL, "Do not ask before --cause-real-fault.",
         0, 0},
    };
    struct command_line line = {
        .usage = "warpgauge selftest [flags]",
        .summary = "Run known loads on an idle GPU, and compare each source's readings with what\n"
                   "they must be. Exits 0 if they agree, 1 if not, and 2 if it could not test.",
        .example = "warpgauge selftest --gpu 1 --source pm",
        .flags = flags,
        .flag_count = ARRAY_LEN(flags)};
    enum parse_outcome outcome = flags_parse(&line, count, arguments);

    if (outcome != PARSE_RUN)
        return outcome == PARSE_DONE ? 0 : EXIT_UNTESTED;
    test.setting = (struct selftest_setting){arguments[0], options->simulate != NULL};
    /* The engines inherit the simulation; each would otherwise start one of its own. */
    unsetenv(SIMULATE_VARIABLE);
    return run(&test);
}
