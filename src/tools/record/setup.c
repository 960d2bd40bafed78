#include "tools/record/setup.h"

#include "base/memory_room.h"
#include "base/text.h"
#include "sources/nvidia/catalog/split.h"
#include "tools/capture/command_line.h"
#include "tools/common/loan.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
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

static bool borrow_counters(struct recording *recording)
{
    const struct loan_request request = {recording->program, recording->options.socket,
                                         recording->header.gpu_uuid,
                                         recording->options.simulate != NULL};

    return loan_take(&recording->lease, &request);
}

static bool choose_metrics(struct recording *recording)
{
    struct recorder *recorder = &recording->recorder;
    struct selection *selection = &recorder->selection;
    struct buffer error = {0};
    bool ok = selection_make(recording->options.metrics, &recorder->device.chip, selection,
                             &recording->header, &error);

    for (char *rest = ok ? NULL : error.data, *line; (line = strsep(&rest, "\n")) != NULL;)
        record_say(recording, "%s", line);
    buffer_free(&error);
    if (ok && recording->header.omitted[0] != '\0')
        record_say(recording, "not recorded on %s: %s", recorder->device.chip.name,
                   recording->header.omitted);
    if (ok &&
        metrics_exceed_slots(&recorder->device.chip, selection->counters, selection->counter_count))
        record_say(recording, "warning: this set may take more wide counters than an SM has, and "
                              "then a busy GPU overflows the buffer unless --buffer is larger");
    return ok;
}

static enum status open_recorder(struct recording *recording, struct reason *why)
{
    const struct record_options *options = &recording->options;
    struct recorder *recorder = &recording->recorder;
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

static void describe(struct recording *recording)
{
    const struct record_options *options = &recording->options;
    struct capture_header *header = &recording->header;

    if (options->command != NULL)
        command_line_store(header, options->command, options->full_command);
    TEXT_COPY(header->chip, recording->recorder.device.chip.name);
    TEXT_COPY(header->recorder, "warpgauge " WARPGAUGE_VERSION);
    gethostname(header->host, sizeof(header->host) - 1);
    TEXT_COPY(header->source, SAMPLES_PM);
    header->period_ns = SECOND / options->rate_hz;
    header->simulated = options->simulate != NULL;
}

static bool refuse(const struct recording *recording, const struct reason *why)
{
    const char *advice = "";

    if (why->status == STATUS_BUSY)
        advice = ". Stop the profiler that has the counters, or name their engine with --socket";
    else if (why->status == STATUS_NO_PERMISSION || why->status == STATUS_NO_LIBRARY)
        advice = ". See `warpgauge doctor --profiling-source pm`";
    if (recording->header.gpu_index == NO_GPU_GIVEN)
        record_say(recording, "cannot record: %s%s", why->text, advice);
    else
        record_say(recording, "cannot record GPU %d: %s%s", (int)recording->header.gpu_index,
                   why->text, advice);
    return false;
}

bool record_set_up(struct recording *recording)
{
    struct reason why;

    recording->lease.fd = -1;
    if (record_find_gpu(recording->options.gpu, &recording->recorder.gpu, &recording->header,
                        &why) != STATUS_OK)
        return refuse(recording, &why);
    if (!borrow_counters(recording))
        return false;
    if (sampler_device_open(recording->header.gpu_uuid, &recording->recorder.device, &why) !=
        STATUS_OK)
        return refuse(recording, &why);
    if (!choose_metrics(recording))
        return false;
    describe(recording);
    return open_recorder(recording, &why) == STATUS_OK || refuse(recording, &why);
}

void record_release(struct recording *recording)
{
    recorder_cancel(&recording->recorder);
    sampler_device_close(&recording->recorder.device);
    client_close(&recording->lease);
}
