/* check: whether the GPUs are fit for work. */
#include "base/text.h"
#include "codec/documents.h"
#include "sources/nvidia/loads/arithmetic.h"
#include "tools/check/here.h"
#include "tools/check/print.h"
#include "tools/check/progress.h"
#include "tools/common/commands.h"
#include "tools/common/connect.h"

#include <string.h>
#include <unistd.h>

#define DAY_NS (86400 * SECOND)

enum {
    EXIT_WARNED = 1,
    EXIT_FAILED = 2,
    EXIT_NOT_RUN = 3,
    EXIT_SIGNALLED = 128,
    WORD_BITS = 64,
};

/* A number that was not given is -1. */
struct check_options {
    struct check_place place;
    struct buffer gpus, tests, ignored;
    int64_t level, duration_ns, gpu_count, lanes, nvlinks, slower_percent, flip_bit, flip_sm;
    const char *flip_pipe;
    bool json, quiet;
};

/* The position of the name among those of an enum, or `count` after saying what there is. */
static unsigned find_name(const char *program, const char *flag, const char *name,
                          const char *(*name_of)(unsigned), unsigned count)
{
    char printable[48];
    unsigned nearest = 0;

    for (unsigned i = 0; i < count; i++) {
        if (strcmp(name, name_of(i)) == 0)
            return i;
        if (text_distance(name, name_of(i)) < text_distance(name, name_of(nearest)))
            nearest = i;
    }
    TEXT_COPY(printable, name);
    text_make_printable(printable);
    flags_fail(program, "%s has no \"%s\"; did you mean \"%s\"?", flag, printable,
               name_of(nearest));
    return count;
}

static bool take_names(const struct check_options *options, struct arena *arena,
                       struct check_request *request)
{
    const char *program = options->place.program;
    scalar_array tests = gpu_names(arena, &options->tests),
                 causes = gpu_names(arena, &options->ignored);

    if (tests.count > 0)
        request->tests = 0;
    FOR_EACH(name, tests) {
        unsigned test =
            find_name(program, "--tests", name->text, check_test_name, CHECK_TEST_COUNT);
        if (test == CHECK_TEST_COUNT)
            return false;
        request->tests |= CHECK_BIT(test);
    }
    FOR_EACH(name, causes) {
        if (find_name(program, "--ignore", name->text, check_cause_name, CHECK_CAUSE_COUNT) ==
            CHECK_CAUSE_COUNT)
            return false;
        *ARRAY_ADD(arena, &request->exemptions) = (struct check_exemption){NULL, name->text};
    }
    request->flips.pipe =
        find_name(program, "--flip-pipe", options->flip_pipe, pipe_name, PIPE_COUNT);
    return request->flips.pipe != PIPE_COUNT;
}

/* A flag that would do nothing is a mistake: its user would trust a test that was never made. */
static enum parse_outcome check_use(const struct check_options *options,
                                    const struct check_request *request)
{
    const unsigned timed = CHECK_BIT(CHECK_SUSTAINED) | CHECK_BIT(CHECK_PATTERNS);
    const struct {
        bool is_given;
        unsigned tests;
        const char *flag, *needs;
    } uses[] = {
        {options->duration_ns > 0, timed, "duration", "sustained or patterns"},
        {options->lanes > 0, CHECK_BIT(CHECK_PCIE), "pcie-lanes", "pcie"},
        {options->nvlinks >= 0, CHECK_BIT(CHECK_NVLINK), "nvlinks", "nvlink"},
        {options->flip_bit >= 0, CHECK_BIT(CHECK_MEMORY) | CHECK_BIT(CHECK_PATTERNS), "flip-bit",
         "memory or patterns"},
        {options->flip_sm >= 0, CHECK_BIT(CHECK_ARITHMETIC) | CHECK_BIT(CHECK_SUSTAINED), "flip-sm",
         "arithmetic or sustained"},
    };

    for (size_t i = 0; i < ARRAY_LEN(uses); i++) {
        if (uses[i].is_given && (request->tests & uses[i].tests) == 0)
            return flags_fail(options->place.program,
                              "--%s needs the %s test, which is not being run", uses[i].flag,
                              uses[i].needs);
    }
    return PARSE_RUN;
}

static enum parse_outcome make_request(const struct check_options *options, struct arena *arena,
                                       struct check_request *request)
{
    check_request_level(request, (unsigned)options->level);
    if (options->duration_ns > 0)
        request->duration_ns[CHECK_SUSTAINED] = request->duration_ns[CHECK_PATTERNS] =
            options->duration_ns;
    request->gpus = gpu_names(arena, &options->gpus);
    request->visible = getenv("CUDA_VISIBLE_DEVICES");
    const char *order = getenv("CUDA_DEVICE_ORDER");
    request->counts_by_bus = order != NULL && strcmp(order, "PCI_BUS_ID") == 0;
    request->gpu_count = integer_if(options->gpu_count >= 0, options->gpu_count);
    request->limits.pcie_lanes = (unsigned)options->lanes;
    request->limits.nvlinks_up = integer_if(options->nvlinks >= 0, options->nvlinks);
    request->limits.slower_share = (double)options->slower_percent / 100;
    request->flips.offset = integer_if(options->flip_bit >= 0, options->flip_bit / WORD_BITS * 8);
    request->flips.bit = (unsigned)(max_i64(options->flip_bit, 0) % WORD_BITS);
    request->flips.sm = integer_if(options->flip_sm >= 0, options->flip_sm);
    return take_names(options, arena, request) ? check_use(options, request) : PARSE_FAILED;
}

static int run(struct check_options *options, const struct check_request *request)
{
    struct progress_view view = {.is_terminal = isatty(STDERR_FILENO)};
    struct check_report report;

    /* A script that merges the two streams must still get valid JSON. */
    if (!options->quiet && (view.is_terminal || !options->json)) {
        options->place.on_progress = progress_show;
        options->place.context = &view;
    }
    int signal_number = check_here(&options->place, request, &report);
    progress_end(&view);
    if (options->json)
        codec_print(&check_schema, &report, stdout);
    else
        check_print(&report);
    int status = report.verdict == CHECK_PASS   ? 0
                 : report.verdict == CHECK_WARN ? EXIT_WARNED
                 : report.verdict == CHECK_FAIL ? EXIT_FAILED
                                                : EXIT_NOT_RUN;
    arena_free(&report.arena);
    /* The usual status for this, 1, would say that the GPUs may be used. */
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "%s: cannot write to standard output\n", options->place.program);
        status = status == EXIT_FAILED ? status : EXIT_NOT_RUN;
    }
    return signal_number != 0 ? EXIT_SIGNALLED + signal_number : status;
}

int check_main(int count, char **arguments)
{
    struct check_options options = {.place.program = arguments[0],
                                    .level = 2,
                                    .gpu_count = -1,
                                    .nvlinks = -1,
                                    .flip_bit = -1,
                                    .flip_sm = -1,
                                    .flip_pipe = pipe_name(PIPE_FP32)};
    struct check_request request = {0};
    const struct flag flags[] = {
        {"level", "r", NULL, FLAG_INTEGER, &options.level, "1-4",
         "1 software; 2 also memory, arithmetic and links (the default); 3 also a minute of load; "
         "4 longer, with more patterns.",
         1, 4},
        {"tests", NULL, NULL, FLAG_LIST, &options.tests, "LIST",
         "Only these, after software: memory, arithmetic, pcie, sustained, patterns, peer, nvlink.",
         0, 0},
        {"gpu", NULL, NULL, FLAG_LIST, &options.gpus, "LIST",
         "GPUs by number, UUID or bus id (default: those of $CUDA_VISIBLE_DEVICES, else all).", 0,
         0},
        {"duration", NULL, NULL, FLAG_DURATION, &options.duration_ns, "DURATION",
         "How long the sustained and patterns tests each run.", SECOND, 7 * DAY_NS},
        {"timeout", NULL, NULL, FLAG_DURATION, &request.timeout_ns, "DURATION",
         "End the check after this long; what is left is not run.", SECOND, 30 * DAY_NS},
        {"hang-after", NULL, NULL, FLAG_DURATION, &request.silence_ns, "DURATION",
         "A GPU that finishes no work for this long has hung (default 60s).", SECOND, DAY_NS},
        {"fail-early", NULL, NULL, FLAG_BOOL, &request.fails_early, NULL,
         "End the whole check at the first failure.", 0, 0},
        {"force", NULL, NULL, FLAG_BOOL, &request.force, NULL,
         "Also load a GPU that is busy or has failed. A job on it may run out of memory.", 0, 0},
        {"expect-gpus", NULL, NULL, FLAG_INTEGER, &options.gpu_count, "N",
         "Fail unless the driver lists exactly this many GPUs.", 0, MAX_GPUS},
        {"pcie-lanes", NULL, NULL, FLAG_INTEGER, &options.lanes, "N",
         "The least PCIe width that passes (default: what the GPU and its slot allow).", 1, 32},
        {"nvlinks", NULL, NULL, FLAG_INTEGER, &options.nvlinks, "N",
         "The fewest NVLinks up that pass (default: as many as like GPUs have).", 0, 32},
        {"slower-percent", NULL, NULL, FLAG_INTEGER, &options.slower_percent, "N",
         "By how much a GPU may trail the GPUs like it (default 12).", 1, 100},
        {"ignore", NULL, NULL, FLAG_LIST, &options.ignored, "LIST",
         "Causes, such as thermal_slowdown, that only give a note.", 0, 0},
        JSON_FLAG(&options.json),
        {"quiet", "q", NULL, FLAG_BOOL, &options.quiet, NULL, "Show no progress.", 0, 0},
        {"flip-bit", NULL, NULL, FLAG_INTEGER, &options.flip_bit, "N",
         "To try the detector: invert bit N of the memory test's own buffer.", 0, INT64_MAX},
        {"flip-sm", NULL, NULL, FLAG_INTEGER, &options.flip_sm, "N",
         "To try the detector: have SM N change one of its results.", 0, UINT16_MAX},
        {"flip-pipe", NULL, NULL, FLAG_TEXT, &options.flip_pipe, "PIPE",
         "The pipe in which it does so (default fp32).", 0, 0},
        SOCKET_FLAG(&options.place.socket),
        STATE_DIR_FLAG(&options.place.state_dir),
        KMSG_FLAG(&options.place.kmsg),
        {"simulate", NULL, SIMULATE_VARIABLE, FLAG_TEXT, &options.place.simulate, "SCENARIO",
         "Check simulated GPUs.", 0, 0},
    };
    struct command_line line = {
        .usage = "warpgauge check [flags]",
        .summary =
            "Test whether the GPUs are fit for work: their software, memory, arithmetic and\n"
            "links, all at once. A GPU that is busy is left alone. A failed test is a health\n"
            "incident until it passes.\n\n"
            "Exit status: 0 passed, 1 passed with a warning, 2 failed, 3 a test was not run.",
        .example = "warpgauge check --simulate idle-x8",
        .flags = flags,
        .flag_count = ARRAY_LEN(flags)};
    enum parse_outcome outcome = flags_parse(&line, count, arguments);
    struct arena arena = {0};

    if (outcome == PARSE_RUN)
        outcome = make_request(&options, &arena, &request);
    int status = outcome == PARSE_RUN    ? run(&options, &request)
                 : outcome == PARSE_DONE ? 0
                                         : EXIT_NOT_RUN;
    arena_free(&arena);
    buffer_free(&options.gpus);
    buffer_free(&options.tests);
    buffer_free(&options.ignored);
    return status;
}
