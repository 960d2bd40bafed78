/* profile: where a program's GPU time goes, kernel by kernel. */
#include "daemon/simulation.h"
#include "tools/common/commands.h"
#include "tools/common/connect.h"
#include "tools/profile/exact_metrics.h"
#include "tools/profile/run.h"

#include <regex.h>
#include <string.h>

#define SIMULATED_PROGRAM "sim/train"

enum {
    NOT_GIVEN = -1,
    DEFAULT_EXACT_COUNT = 10,
    MOST_EXACT_COUNT = 1000
};

struct exact_flags {
    bool is_on;
    const char *kernel, *range;
    int64_t skip, count;
};

static enum parse_outcome make_plan(const char *program, const struct exact_flags *exact,
                                    struct trace_plan *plan)
{
    const char *pattern = exact->range ? exact->range : exact->kernel ? exact->kernel : "";
    char error[128];
    regex_t compiled;

    if (!exact->is_on)
        return exact->kernel || exact->range || exact->skip != NOT_GIVEN ||
                       exact->count != NOT_GIVEN
                   ? flags_fail(program, "--kernel, --range, --skip and --count need --exact")
                   : PARSE_RUN;
    if (exact->kernel != NULL && exact->range != NULL)
        return flags_fail(program, "give --kernel or --range, not both");
    if (strlen(pattern) >= sizeof(plan->pattern))
        return flags_fail(program, "a pattern may have %zu bytes", sizeof(plan->pattern) - 1);
    int result = regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB);
    if (result != 0) {
        regerror(result, &compiled, error, sizeof(error));
        return flags_fail(program, "the pattern is no regular expression: %s", error);
    }
    regfree(&compiled);
    *plan =
        (struct trace_plan){.skip = max_i64(exact->skip, 0),
                            .count = exact->count != NOT_GIVEN ? exact->count : DEFAULT_EXACT_COUNT,
                            .of_ranges = exact->range != NULL};
    TEXT_COPY(plan->pattern, pattern);
    return PARSE_RUN;
}

static enum parse_outcome parse(struct profile_request *request, int count, char **arguments)
{
    struct record_options *options = &request->recording.options;
    struct exact_flags exact = {.skip = NOT_GIVEN, .count = NOT_GIVEN};
    const struct flag flags[] = {
        CAPTURE_FLAGS(options,
                      "The capture to write (default: profile-N.wgc, with the first free N)."),
        {"gpu", NULL, NULL, FLAG_TEXT, &options->gpus, "LIST|all",
         "The GPUs to sample, by their numbers in nvidia-smi (default: those that the command "
         "uses).",
         0, 0},
        {"rate", NULL, NULL, FLAG_INTEGER, &options->rate_hz, "HZ", "Samples a second.", 100,
         FASTEST_LIVE_HZ},
        {"metrics", NULL, NULL, FLAG_TEXT, &options->metrics, "PRESET|LIST",
         "As for record (default: kernels). With --exact, any metrics of the catalog.", 0, 0},
        {"exact", NULL, NULL, FLAG_BOOL, &exact.is_on, NULL,
         "Count some kernels or ranges exactly, in place of sampling. It slows the program.", 0, 0},
        {"kernel", NULL, NULL, FLAG_TEXT, &exact.kernel, "PATTERN",
         "With --exact: the kernels whose names match this regular expression (default: all).", 0,
         0},
        {"range", NULL, NULL, FLAG_TEXT, &exact.range, "PATTERN",
         "With --exact: the NVTX ranges whose names match. Each pass takes one repeat.", 0, 0},
        {"skip", NULL, NULL, FLAG_INTEGER, &exact.skip, "N",
         "With --exact: the matches to pass over first (default: 0).", 0, INT32_MAX},
        {"count", NULL, NULL, FLAG_INTEGER, &exact.count, "N",
         "With --exact: how many to measure in each process (default: 10).", 1, MOST_EXACT_COUNT},
        SOCKET_FLAG(&options->socket),
        {"simulate", NULL, SIMULATE_VARIABLE, FLAG_TEXT, &options->simulate, "SCENARIO",
         "Use simulated GPUs. With no command, profile a simulated training job.", 0, 0},
    };
    struct command_line line = {
        .usage = "warpgauge profile [flags] -- COMMAND...",
        .summary = "Run a command, and say where its GPU time goes, kernel by kernel.\n"
                   "The summary goes to standard error, and the exit status is the command's.",
        .example = "warpgauge profile -- python3 train.py",
        .flags = flags,
        .flag_count = ARRAY_LEN(flags),
        .takes_command = true};
    enum parse_outcome outcome = flags_parse(&line, count, arguments);

    if (outcome != PARSE_RUN)
        return outcome;
    options->command = line.command;
    if (options->metrics == NULL)
        options->metrics = exact.is_on ? DEFAULT_EXACT_METRICS : KERNELS_PRESET;
    if (options->command == NULL && options->simulate == NULL)
        return flags_fail(arguments[0], "give the command to run after --");
    if (options->output != NULL && options->output[0] == '\0')
        return flags_fail(arguments[0], "-o needs the name of a file");
    return make_plan(arguments[0], &exact, &request->plan);
}

int profile_main(int count, char **arguments)
{
    struct profile_request request = {
        .recording = {.program = arguments[0], .options = {.rate_hz = 10000, .traces = true}}};
    struct record_options *options = &request.recording.options;
    enum parse_outcome outcome = parse(&request, count, arguments);
    char simulated[PATH_MAX];
    char *simulated_command[] = {simulated, NULL};

    if (outcome != PARSE_RUN)
        return outcome == PARSE_FAILED;
    if (!record_check_options(&request.recording) ||
        (options->simulate != NULL && !simulation_enter_self(options->simulate)))
        return 1;
    if (options->command == NULL) {
        program_find_part(SIMULATED_PROGRAM, simulated); /* if not, running it says so */
        options->command = simulated_command;
    }
    if (request.plan.count > 0)
        record_say(&request.recording, "--exact slows the program while it measures");
    return profile_run(&request);
}
