/* record: hardware counters at a high rate, into a capture. */
#include "daemon/simulation.h"
#include "tools/common/commands.h"
#include "tools/common/connect.h"
#include "tools/record/child.h"
#include "tools/record/setup.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PROGRESS_EVERY_NS (250 * MS)
#define CLEAR_LINE "\r\033[K"

enum {
    EXIT_SIGNAL_BASE = 128
};

/* A command has the terminal to itself. */
static bool shows_progress(const struct recording *recording)
{
    return recording->options.command == NULL && isatty(STDERR_FILENO);
}

static void show_progress(const struct recorder *recorder)
{
    const struct sample_tally *tally = &recorder->evaluator.tally;
    int64_t elapsed_ns = min_i64(clock_now_ns() - recorder->origin_ns, recorder->duration_ns);

    fprintf(stderr, CLEAR_LINE "%.1f s", to_seconds(elapsed_ns));
    if (recorder->duration_ns != NEVER)
        fprintf(stderr, " of %g s", to_seconds(recorder->duration_ns));
    if (!recorder->budget.burst)
        fprintf(stderr, ", %" PRId64 " samples, %" PRId64 " gaps", tally->samples, tally->gaps);
    fputs(" (Ctrl-C stops)", stderr);
}

static void sample_until_done(struct recording *recording, struct child *child)
{
    int64_t due_ns, progress_ns = shows_progress(recording) ? 0 : NEVER;

    while (child->exit_status < 0 && child->stop_signal == 0 &&
           (due_ns = recorder_step(&recording->recorder)) != NEVER) {
        if (clock_now_ns() >= progress_ns) {
            show_progress(&recording->recorder);
            progress_ns = clock_now_ns() + PROGRESS_EVERY_NS;
        }
        child_wait(child, min_i64(due_ns, progress_ns));
    }
    if (shows_progress(recording))
        fputs(CLEAR_LINE, stderr);
    if (recording->recorder.budget.burst && isatty(STDERR_FILENO))
        record_say(recording, "decoding the burst");
}

static void summarise_samples(const struct recording *recording)
{
    const struct sample_tally *tally = &recording->recorder.evaluator.tally;

    record_say(recording, "%s: %" PRId64 " samples of %sGPU %" PRId64 "%s",
               recording->options.output, tally->samples,
               recording->header.simulated ? "simulated " : "", recording->header.gpu_index,
               tally->gaps == 0 ? ", no gaps" : "");
}

static void summarise_losses(const struct recording *recording)
{
    const struct evaluator *evaluator = &recording->recorder.evaluator;
    const struct sample_tally *tally = &evaluator->tally;
    const struct reason *trouble = &recording->recorder.trouble;

    if (tally->gaps > 0)
        record_say(recording, "%" PRId64 " gap%s, %.3f s in all; the first: %s", tally->gaps,
                   tally->gaps == 1 ? "" : "s", to_seconds(tally->gap_ns), evaluator->first_gap);
    if (trouble->status != STATUS_PENDING && trouble->status != STATUS_OK)
        record_say(recording, "the sampler's last failure: %s", trouble->text);
}

static const char *end_cause(const struct child *child)
{
    return child->exit_status >= 0 ? "command" : child->stop_signal != 0 ? "signal" : "duration";
}

/* Samples, and gives the counters back. Fills in all of the ending but the exit status. */
static void sample(struct recording *recording, struct capture_writer *writer, struct child *child,
                   struct capture_ending *ending)
{
    char **command = recording->options.command;
    struct reason why;

    if (recorder_begin(&recording->recorder, writer, &why) == STATUS_OK) {
        if (command != NULL && !child_start(child, recording->program, command))
            capture_keep_old(writer);
        sample_until_done(recording, child);
        ending->clean = recorder_finish(&recording->recorder, &why) == STATUS_OK;
    }
    record_release(recording);
    TEXT_COPY(ending->cause, ending->clean ? end_cause(child) : why.text);
    if (!ending->clean)
        record_say(recording, "%s: %s", recording->options.output, why.text);
    if (capture_is_draft(writer))
        record_say(recording, "nothing was recorded, so %s is left as it was",
                   recording->options.output);
    else if (ending->clean)
        summarise_samples(recording);
    if (ending->clean)
        summarise_losses(recording);
}

static int record(struct recording *recording, struct child *child)
{
    const struct record_options *options = &recording->options;
    struct capture_ending ending = {0};
    struct capture_writer *writer;
    struct reason why;

    child_wait(child, 0);
    if (child->stop_signal != 0)
        return EXIT_SIGNAL_BASE + child->stop_signal;
    recording->header.started_ns = clock_wall_ns();
    if (capture_create(options->output, options->force, &recording->header, &writer, &why) !=
        STATUS_OK) {
        record_say(recording, "%s: %s", options->output, why.text);
        return 1;
    }
    capture_add_gpu(writer, &recording->header);
    sample(recording, writer, child, &ending);
    while (child->pid != 0)
        child_wait(child, NEVER);
    ending.exit_status = child->exit_status;

    bool finished = capture_finish(writer, &ending, &why) == STATUS_OK;
    if (!finished)
        record_say(recording, "%s: %s", options->output, why.text);
    if (child->exit_status > 0)
        return child->exit_status;
    return !(finished && ending.clean && recording->recorder.evaluator.tally.samples > 0);
}

static enum parse_outcome parse(struct record_options *options, int count, char **arguments)
{
    const struct flag flags[] = {
        {"output", "o", NULL, FLAG_TEXT, &options->output, "FILE", "The capture to write.", 0, 0},
        {"force", NULL, NULL, FLAG_BOOL, &options->force, NULL,
         "Replace an existing file, once there are samples.", 0, 0},
        {"full-command", NULL, NULL, FLAG_BOOL, &options->full_command, NULL,
         "Store the command's arguments too, in a file that only you can read.", 0, 0},
        {"gpu", NULL, NULL, FLAG_INTEGER, &options->gpu, "N",
         "The GPU's number in nvidia-smi (default: the first in CUDA_VISIBLE_DEVICES, or 0).", 0,
         UINT16_MAX},
        {"rate", NULL, NULL, FLAG_INTEGER, &options->rate_hz, "HZ",
         "Samples a second. Over 15000 needs a short --duration.", 100, 100000},
        {"metrics", NULL, NULL, FLAG_TEXT, &options->metrics, "PRESET|LIST",
         "default, memory, pipes or links; or metrics, separated by commas.", 0, 0},
        {"duration", NULL, NULL, FLAG_DURATION, &options->duration_ns, "DURATION",
         "Stop after this long (default: when the command ends, or at Ctrl-C).", 10 * MS,
         SECOND * 366 * 86400},
        {"buffer", NULL, NULL, FLAG_INTEGER, &options->buffer_mib, "MIB",
         "The hardware buffer's size; 0 works it out.", 0, LARGEST_BUFFER_MIB},
        SOCKET_FLAG(&options->socket),
        {"simulate", NULL, SIMULATE_VARIABLE, FLAG_TEXT, &options->simulate, "SCENARIO",
         "Record a simulated GPU.", 0, 0},
    };
    struct command_line line = {
        .usage = "warpgauge record [flags] -o FILE [-- COMMAND...]",
        .summary = "Record one GPU's hardware counters at a high rate, for `warpgauge report`.\n"
                   "A running engine lends the counters and gets them back.",
        .example = "warpgauge record -o train.wgc -- python3 train.py",
        .flags = flags,
        .flag_count = ARRAY_LEN(flags),
        .takes_command = true};
    enum parse_outcome outcome = flags_parse(&line, count, arguments);

    options->command = line.command;
    if (outcome == PARSE_RUN && (options->output == NULL || options->output[0] == '\0'))
        return flags_fail(arguments[0], "name the capture with -o FILE");
    return outcome;
}

int record_main(int count, char **arguments)
{
    struct recording recording = {
        .program = arguments[0],
        .options = {.gpu = NO_GPU_GIVEN, .rate_hz = 10000, .metrics = DEFAULT_PRESET}};
    const struct record_options *options = &recording.options;
    enum parse_outcome outcome = parse(&recording.options, count, arguments);
    struct child child;
    struct stat existing;

    if (outcome != PARSE_RUN)
        return outcome == PARSE_FAILED;
    if (!options->force && lstat(options->output, &existing) == 0) {
        record_say(&recording, "%s exists; --force replaces it", options->output);
        return 1;
    }
    if (options->simulate != NULL && !simulation_enter_self(options->simulate))
        return 1;
    child_init(&child);

    int status = record_set_up(&recording) ? record(&recording, &child) : 1;
    record_release(&recording);
    child_free(&child);
    return status;
}
