#include "tools/record/setup.h"

#include "base/memory_room.h"
#include "base/text.h"
#include "sources/nvidia/catalog/split.h"
#include "tools/capture/command_line.h"
#include "tools/common/loan.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void record_say(const struct recording *recording, const char *format, ...)
{
    char text[2048];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    text_make_printable(text);
    fprintf(stderr, "%s: %s\n", recording->program, text);
}

bool record_check_options(const struct recording *recording)
{
    const struct record_options *options = &recording->options;
    struct gpu_choice choice;
    struct stat existing;

    if (options->gpus != NULL && !record_parse_gpus(options->gpus, &choice))
        record_say(recording, "--gpu takes all, or up to %d numbers separated by commas",
                   CAPTURE_MAX_GPUS);
    else if (!options->force && options->output != NULL && lstat(options->output, &existing) == 0)
        record_say(recording, "%s exists; --force replaces it", options->output);
    else
        return true;
    return false;
}

enum status record_create(struct recording *recording, const char *path, struct reason *why)
{
    const struct record_options *options = &recording->options;
    struct recording_target *target = &recording->target;
    struct capture_header header = {.recorder = "warpgauge " WARPGAUGE_VERSION,
                                    .simulated = options->simulate != NULL,
                                    .traced = options->traces};

    if (options->command != NULL)
        command_line_store(&header, options->command, options->full_command);
    gethostname(header.host, sizeof(header.host) - 1);
    NVML(nvmlSystemGetDriverVersion, (header.driver, sizeof(header.driver)));
    target->origin_ns = clock_now_ns();
    target->started_ns = header.started_ns = clock_wall_ns();
    return capture_create(path, options->force, &header, &target->writer, why);
}

enum status record_identify(struct recorded_gpu *gpu, unsigned index, struct reason *why)
{
    gpu->lease.fd = -1;
    return record_identify_gpu(index, &gpu->recorder.gpu, &gpu->header, why);
}

bool record_borrow_counters(const struct recording *recording, struct recorded_gpu *gpu)
{
    const struct loan_request request = {recording->program, recording->options.socket,
                                         gpu->header.gpu_uuid, recording->options.simulate != NULL};

    return loan_take(&gpu->lease, &request);
}

void record_say_lines(const struct recording *recording, char *text)
{
    for (char *line; (line = strsep(&text, "\n")) != NULL;)
        record_say(recording, "%s", line);
}

static bool choose_metrics(const struct recording *recording, struct recorded_gpu *gpu)
{
    const struct chip *chip = &gpu->recorder.device.chip;
    struct selection *selection = &gpu->recorder.selection;
    struct buffer error = {0};
    bool ok = selection_make(recording->options.metrics, chip, selection, &gpu->header, &error);

    if (!ok)
        record_say_lines(recording, error.data);
    buffer_free(&error);
    if (ok && gpu->header.omitted[0] != '\0' && !recording->options.traces)
        record_say(recording, "not recorded on %s: %s", chip->name, gpu->header.omitted);
    if (ok && metrics_exceed_slots(chip, selection->counters, selection->counter_count))
        record_say(recording, "warning: this set may take more wide counters than an SM has, and "
                              "then a busy GPU overflows the buffer unless --buffer is larger");
    return ok;
}

static enum status open_recorder(const struct record_options *options, struct recorder *recorder,
                                 struct reason *why)
{
    struct demand demand = {.rate_hz = options->rate_hz,
                            .duration_ns = options->duration_ns ? options->duration_ns : NEVER,
                            .buffer_bytes = (size_t)options->buffer_mib * MIB,
                            .counter_count = recorder->selection.counter_count};

    recorder->duration_ns = demand.duration_ns;
    if (budget_make(&demand, &recorder->device.chip, memory_room_read("/").available_bytes,
                    &recorder->budget, why) != STATUS_OK)
        return why->status;
    return recorder_open(recorder, why);
}

enum status record_take_counters(const struct recording *recording, struct recorded_gpu *gpu,
                                 struct reason *why)
{
    struct capture_header *header = &gpu->header;

    if (!record_borrow_counters(recording, gpu))
        return reason_set(why, STATUS_ERROR, "the engine that --socket names does not answer");
    if (sampler_device_open(header->gpu_uuid, &gpu->recorder.device, why) != STATUS_OK)
        return why->status;
    TEXT_COPY(header->chip, gpu->recorder.device.chip.name);
    if (!choose_metrics(recording, gpu))
        return reason_set(why, STATUS_ERROR, "the metrics that were asked for cannot be sampled");
    TEXT_COPY(header->source, SAMPLES_PM);
    header->period_ns = SECOND / recording->options.rate_hz;
    return open_recorder(&recording->options, &gpu->recorder, why);
}

void record_release(struct recorded_gpu *gpu)
{
    recorder_cancel(&gpu->recorder);
    sampler_device_close(&gpu->recorder.device);
    client_close(&gpu->lease);
}
