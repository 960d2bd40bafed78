/* record: hardware counters at a high rate, into a capture. */
#include "daemon/simulation.h"
#include "tools/common/commands.h"
#include "tools/common/connect.h"
#include "tools/record/child.h"
#include "tools/record/setup.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define PROGRESS_EVERY_NS (250 * MS)
#define CLEAR_LINE "\r\033[K"

enum {
    EXIT_SIGNAL_BASE = 128
};

struct recorded_gpus {
    struct recorded_gpu *all;
    size_t count, begun;
};

/* A command has the terminal to itself. */
static bool shows_progress(const struct recording *recording)
{
    return recording->options.command == NULL && isatty(STDERR_FILENO);
}

static void show_progress(const struct recorded_gpus *gpus)
{
    const struct recorder *first = &gpus->all->recorder;
    int64_t elapsed_ns = min_i64(clock_now_ns() - first->begun_ns, first->duration_ns);
    int64_t samples = 0, gaps = 0;

    for (size_t i = 0; i < gpus->count; i++) {
        samples += gpus->all[i].recorder.evaluator.tally.samples;
        gaps += gpus->all[i].recorder.evaluator.tally.gaps;
    }
    fprintf(stderr, CLEAR_LINE "%.1f s", to_seconds(elapsed_ns));
    if (first->duration_ns != NEVER)
        fprintf(stderr, " of %g s", to_seconds(first->duration_ns));
    if (!first->budget.burst)
        fprintf(stderr, ", %" PRId64 " samples, %" PRId64 " gaps", samples, gaps);
    fputs(" (Ctrl-C stops)", stderr);
}

static bool any_samples_on(const struct recorded_gpus *gpus)
{
    for (size_t i = 0; i < gpus->count; i++) {
        if (!gpus->all[i].recorder.stepper.has_ended)
            return true;
    }
    return false;
}

static void wait_until_done(const struct recording *recording, const struct recorded_gpus *gpus,
                            struct child *child)
{
    while (child->exit_status < 0 && child->stop_signal == 0 && any_samples_on(gpus)) {
        if (shows_progress(recording))
            show_progress(gpus);
        child_wait(child, shows_progress(recording) ? clock_now_ns() + PROGRESS_EVERY_NS : NEVER);
    }
    if (shows_progress(recording))
        fputs(CLEAR_LINE, stderr);
    if (gpus->all->recorder.budget.burst && isatty(STDERR_FILENO))
        record_say(recording, "decoding the burst");
}

static void summarise_samples(const struct recording *recording, const struct recorded_gpu *gpu)
{
    const struct sample_tally *tally = &gpu->recorder.evaluator.tally;

    record_say(recording, "%s: %" PRId64 " samples of %sGPU %" PRId64 "%s",
               recording->options.output, tally->samples,
               recording->options.simulate ? "simulated " : "", gpu->header.gpu_index,
               tally->gaps == 0 ? ", no gaps" : "");
}

static void summarise_losses(const struct recording *recording, const struct recorder *recorder)
{
    const struct sample_tally *tally = &recorder->evaluator.tally;

    if (tally->gaps > 0)
        record_say(recording, "%" PRId64 " gap%s, %.3f s in all; the first: %s", tally->gaps,
                   tally->gaps == 1 ? "" : "s", to_seconds(tally->gap_ns),
                   recorder->evaluator.first_gap);
    if (recorder->trouble.status != STATUS_PENDING && recorder->trouble.status != STATUS_OK)
        record_say(recording, "the sampler's last failure: %s", recorder->trouble.text);
}

static const char *end_cause(const struct child *child)
{
    return child->exit_status >= 0 ? "command" : child->stop_signal != 0 ? "signal" : "duration";
}

static bool begin_all(const struct recording *recording, struct recorded_gpus *gpus,
                      struct reason *why)
{
    for (; gpus->begun < gpus->count; gpus->begun++) {
        struct recorded_gpu *gpu = &gpus->all[gpus->begun];
        if (recorder_begin(&gpu->recorder, &recording->target, &gpu->header, why) != STATUS_OK)
            return false;
    }
    return true;
}

static bool finish_all(struct recorded_gpus *gpus, struct reason *why)
{
    bool ok = true;

    for (size_t i = 0; i < gpus->begun; i++)
        recorder_halt(&gpus->all[i].recorder);
    for (size_t i = 0; i < gpus->count; i++) {
        ok &= i >= gpus->begun || recorder_finish(&gpus->all[i].recorder, why) == STATUS_OK;
        record_release(&gpus->all[i]);
    }
    return ok;
}

/* Samples, and gives the counters back. Fills in all of the ending but the exit status. */
static void sample(const struct recording *recording, struct recorded_gpus *gpus,
                   struct child *child, struct capture_ending *ending)
{
    struct capture_writer *writer = recording->target.writer;
    char **command = recording->options.command;
    struct reason why;
    bool began = begin_all(recording, gpus, &why);

    if (began && (command == NULL || child_start(child, recording->program, command)))
        capture_keep_old(writer, false);
    if (began)
        wait_until_done(recording, gpus, child);
    ending->clean = finish_all(gpus, &why) && began;
    TEXT_COPY(ending->cause, ending->clean ? end_cause(child) : why.text);
    if (!ending->clean)
        record_say(recording, "%s: %s", recording->options.output, why.text);
    if (capture_is_draft(writer))
        record_say(recording, "nothing was recorded, so %s is left as it was",
                   recording->options.output);
    for (size_t i = 0; i < gpus->count && ending->clean; i++) {
        if (!capture_is_draft(writer))
            summarise_samples(recording, &gpus->all[i]);
        summarise_losses(recording, &gpus->all[i].recorder);
    }
}

static int record(struct recording *recording, struct recorded_gpus *gpus, struct child *child)
{
    const char *output = recording->options.output;
    struct capture_ending ending = {0};
    struct reason why;

    child_wait(child, 0);
    if (child->stop_signal != 0)
        return EXIT_SIGNAL_BASE + child->stop_signal;
    if (record_create(recording, output, &why) != STATUS_OK) {
        record_say(recording, "%s: %s", output, why.text);
        return 1;
    }
    capture_keep_old(recording->target.writer, true);
    sample(recording, gpus, child, &ending);
    while (child->pid != 0)
        child_wait(child, NEVER);
    ending.exit_status = child->exit_status;

    bool ok = capture_finish(recording->target.writer, &ending, &why) == STATUS_OK;
    if (!ok)
        record_say(recording, "%s: %s", output, why.text);
    for (size_t i = 0; i < gpus->count; i++)
        ok &= gpus->all[i].recorder.evaluator.tally.samples > 0;
    return child->exit_status > 0 ? child->exit_status : !(ok && ending.clean);
}

/* `index` is that of the one GPU at fault, or NULL. */
static bool refuse(const struct recording *recording, const unsigned *index,
                   const struct reason *why)
{
    const char *advice = "";

    if (why->status == STATUS_BUSY)
        advice = ". Stop the profiler that has the counters, or name their engine with --socket";
    else if (why->status == STATUS_NO_PERMISSION || why->status == STATUS_NO_LIBRARY)
        advice = ". See `warpgauge doctor --profiling-source pm`";
    if (index == NULL)
        record_say(recording, "cannot record: %s%s", why->text, advice);
    else
        record_say(recording, "cannot record GPU %u: %s%s", *index, why->text, advice);
    return false;
}

static bool set_up(const struct recording *recording, struct recorded_gpus *gpus)
{
    struct gpu_choice choice;
    struct reason why;

    if (record_find_gpus(recording->options.gpus, &choice, &why) != STATUS_OK)
        return refuse(recording, choice.count == 1 ? choice.indexes : NULL, &why);
    gpus->all = xcalloc(choice.count, sizeof(*gpus->all));
    for (size_t i = 0; i < choice.count; i++) {
        struct recorded_gpu *gpu = &gpus->all[gpus->count++];
        if (record_identify(gpu, choice.indexes[i], &why) != STATUS_OK ||
            record_take_counters(recording, gpu, &why) != STATUS_OK)
            return refuse(recording, &choice.indexes[i], &why);
        record_read_peaks(&gpu->header);
    }
    return true;
}

static enum parse_outcome parse(struct record_options *options, int count, char **arguments)
{
    const struct flag flags[] = {
        CAPTURE_FLAGS(options, "The capture to write."),
        {"gpu", NULL, NULL, FLAG_TEXT, &options->gpus, "LIST|all",
         "GPUs by their numbers in nvidia-smi (default: the first in CUDA_VISIBLE_DEVICES, or 0).",
         0, 0},
        {"rate", NULL, NULL, FLAG_INTEGER, &options->rate_hz, "HZ",
         "Samples a second. Over 20000 needs a short --duration.", 100, 100000},
        {"metrics", NULL, NULL, FLAG_TEXT, &options->metrics, "PRESET|LIST",
         "default, kernels, memory, pipes or links; or metrics, separated by commas.", 0, 0},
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
        .summary = "Record GPUs' hardware counters at a high rate, for `warpgauge report`.\n"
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
    struct recording recording = {.program = arguments[0],
                                  .options = {.rate_hz = 10000, .metrics = DEFAULT_PRESET}};
    const struct record_options *options = &recording.options;
    enum parse_outcome outcome = parse(&recording.options, count, arguments);
    struct child child;
    struct recorded_gpus gpus = {0};

    if (outcome != PARSE_RUN)
        return outcome == PARSE_FAILED;
    if (!record_check_options(&recording))
        return 1;
    if (options->simulate != NULL && !simulation_enter_self(options->simulate))
        return 1;
    child_init(&child);

    int status = set_up(&recording, &gpus) ? record(&recording, &gpus, &child) : 1;
    for (size_t i = 0; i < gpus.count; i++)
        record_release(&gpus.all[i]);
    free(gpus.all);
    child_free(&child);
    return status;
}
