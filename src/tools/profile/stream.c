#include "tools/profile/stream.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct trace_stream {
    struct stream_host *host;
    struct buffer unread;
    struct capture_process process;
    int position; /* of the process in the capture, or -1 */
    bool has_greeted, has_left, is_traced, is_broken;
    struct buffer names; /* the capture's number for each of the process's, as uint32_t */
    const struct traced_gpu *gpus[TRACER_MAX_DEVICES];
    int64_t unplaced; /* records that could not be stored */
    int64_t measured; /* by --exact */
};

/* Room for any body, properly aligned. */
union trace_body {
    struct trace_hello hello;
    struct trace_event event;
    struct trace_device device;
    struct trace_note note;
    struct trace_exact exact;
    struct {
        uint32_t parent;
        char text[TRACER_LONGEST_BODY];
    } name;
};

#define TERMINATE(array) ((array)[sizeof(array) - 1] = '\0')

void profile_note(const struct recording_target *target, const char *topic, int gpu,
                  const char *format, ...)
{
    struct capture_note note = {.gpu = gpu, .at_ns = clock_now_ns() - target->origin_ns};
    va_list arguments;

    TEXT_COPY(note.topic, topic);
    va_start(arguments, format);
    vsnprintf(note.text, sizeof(note.text), format, arguments);
    va_end(arguments);
    capture_add_note(target->writer, &note);
}

static void note_of_process(const struct trace_stream *stream, const char *topic, const char *text)
{
    profile_note(stream->host->target, topic, CAPTURE_NO_GPU, "Process %" PRId64 " (%s) %s.",
                 stream->process.pid, stream->process.name, text);
}

struct trace_stream *trace_stream_new(struct stream_host *host, int64_t pid)
{
    struct trace_stream *stream = xcalloc(1, sizeof(*stream));

    stream->host = host;
    stream->position = -1;
    stream->process = (struct capture_process){
        .pid = pid, .gpu = CAPTURE_NO_GPU, .seen_ns = clock_now_ns() - host->target->origin_ns};
    buffer_append(&stream->names, &(uint32_t){0}, sizeof(uint32_t));
    return stream;
}

/* A process that only starts CUDA, as a launcher does, is left out. */
static bool store_process(struct trace_stream *stream)
{
    if (stream->position < 0)
        stream->position = capture_add_process(stream->host->target->writer, &stream->process);
    return stream->position >= 0;
}

static bool translate_name(const struct trace_stream *stream, uint32_t theirs, uint32_t *ours)
{
    if (theirs >= stream->names.length / sizeof(*ours))
        return false;
    memcpy(ours, stream->names.data + theirs * sizeof(*ours), sizeof(*ours));
    return true;
}

static const struct traced_gpu *gpu_of(const struct trace_stream *stream, uint32_t device)
{
    return device < TRACER_MAX_DEVICES ? stream->gpus[device] : NULL;
}

static void answer(struct buffer *answers, const void *body, size_t bytes)
{
    buffer_append(answers, &(struct trace_frame){TRACE_ANSWER, (uint32_t)bytes},
                  sizeof(struct trace_frame));
    if (bytes > 0)
        buffer_append(answers, body, bytes);
}

static bool take_hello(struct trace_stream *stream, struct trace_hello *hello,
                       struct buffer *answers)
{
    TERMINATE(hello->name);
    TEXT_COPY(stream->process.name, hello->name);
    stream->process.rank = hello->rank;
    stream->has_greeted = true;
    stream->host->greeted++;
    answer(answers, &stream->host->plan, sizeof(stream->host->plan));
    return hello->version == TRACER_VERSION;
}

static bool take_name(struct trace_stream *stream, union trace_body *body, size_t bytes)
{
    uint32_t number;

    if (bytes <= sizeof(body->name.parent) || ((char *)body)[bytes - 1] != '\0' ||
        stream->names.length > CAPTURE_MAX_NAMES * sizeof(number) ||
        !translate_name(stream, body->name.parent, &number))
        return false;
    number = capture_add_name(stream->host->target->writer, body->name.text, number);
    buffer_append(&stream->names, &number, sizeof(number));
    return true;
}

static bool take_event(struct trace_stream *stream, const struct trace_event *sent)
{
    const struct recording_target *target = stream->host->target;
    const struct traced_gpu *gpu = sent->kind == EVENT_RANGE ? NULL : gpu_of(stream, sent->device);
    uint64_t start_ns = sent->start_ns - (uint64_t)target->started_ns;
    uint64_t end_ns = sent->end_ns - (uint64_t)target->started_ns;
    struct capture_event event = {.start_ns = (int64_t)start_ns,
                                  .end_ns = (int64_t)end_ns,
                                  .amount = sent->amount,
                                  .kind = (enum event_kind)sent->kind,
                                  .gpu = gpu != NULL ? gpu->position : CAPTURE_NO_GPU,
                                  .stream = sent->stream,
                                  .graph = sent->graph};

    if (sent->kind >= EVENT_KIND_COUNT || !translate_name(stream, sent->name, &event.name) ||
        !translate_name(stream, sent->range, &event.range))
        return false;
    if (start_ns > end_ns || end_ns > LONGEST_CAPTURE_NS ||
        (gpu == NULL && event.kind != EVENT_RANGE) || !store_process(stream)) {
        stream->unplaced++;
        return true;
    }
    event.process = (uint32_t)stream->position;
    capture_add_event(target->writer, &event);
    return true;
}

static void take_device(struct trace_stream *stream, struct trace_device *device,
                        struct buffer *answers)
{
    TERMINATE(device->uuid);
    text_make_printable(device->uuid);
    store_process(stream);

    const struct traced_gpu *gpu = stream->host->use_gpu(stream->host->context, device->uuid);
    if (device->device < TRACER_MAX_DEVICES)
        stream->gpus[device->device] = gpu;
    stream->is_traced = true;
    answer(answers, gpu ? gpu->exact.text.data : NULL, gpu ? gpu->exact.text.length : 0);
}

static bool take_exact(struct trace_stream *stream, const struct trace_exact *sent)
{
    const struct traced_gpu *gpu = gpu_of(stream, sent->device);
    struct capture_exact row = {.kind = sent->kind == EVENT_RANGE ? EVENT_RANGE : EVENT_KERNEL,
                                .call = stream->measured++,
                                .passes = sent->passes};

    if (gpu == NULL || !translate_name(stream, sent->name, &row.name))
        return false;
    bool fits = store_process(stream);
    row.gpu = gpu->position;
    row.process = (uint32_t)stream->position;
    for (size_t i = 0; fits && i < gpu->exact.count; i++) {
        row.metric = gpu->exact.names[i];
        row.unit = gpu->exact.units[i];
        row.value = sent->values[i];
        fits = capture_add_exact(stream->host->target->writer, &row);
    }
    stream->unplaced += !fits;
    return true;
}

static bool take_message(struct trace_stream *stream, const struct trace_frame *frame,
                         union trace_body *body, struct buffer *answers)
{
    static const size_t sizes[TRACE_ANSWER] = {[TRACE_HELLO] = sizeof(body->hello),
                                               [TRACE_EVENT] = sizeof(body->event),
                                               [TRACE_DEVICE] = sizeof(body->device),
                                               [TRACE_NOTE] = sizeof(body->note),
                                               [TRACE_EXACT] = sizeof(body->exact)};

    if (frame->kind >= TRACE_ANSWER || (frame->kind == TRACE_HELLO) == stream->has_greeted ||
        (frame->kind != TRACE_NAME && frame->body_bytes != sizes[frame->kind]))
        return false;
    switch (frame->kind) {
    case TRACE_HELLO:
        return take_hello(stream, &body->hello, answers);
    case TRACE_NAME:
        return take_name(stream, body, frame->body_bytes);
    case TRACE_EVENT:
        return take_event(stream, &body->event);
    case TRACE_EXACT:
        return take_exact(stream, &body->exact);
    case TRACE_DEVICE:
        take_device(stream, &body->device, answers);
        return true;
    case TRACE_NOTE:
        TERMINATE(body->note.topic);
        TERMINATE(body->note.text);
        note_of_process(stream, body->note.topic, body->note.text);
        return true;
    case TRACE_WANTS_COUNTERS:
        stream->host->free_counters(stream->host->context);
        answer(answers, NULL, 0);
        return true;
    default:
        stream->has_left = true;
        return true;
    }
}

bool trace_stream_feed(struct trace_stream *stream, const void *bytes, size_t size,
                       struct buffer *answers)
{
    struct buffer *unread = &stream->unread;
    struct trace_frame frame;
    union trace_body body;
    size_t at = 0;

    buffer_append(unread, bytes, size);
    while (!stream->is_broken && unread->length - at >= sizeof(frame)) {
        memcpy(&frame, unread->data + at, sizeof(frame));
        stream->is_broken = frame.body_bytes > TRACER_LONGEST_BODY;
        if (stream->is_broken || unread->length - at - sizeof(frame) < frame.body_bytes)
            break;
        memcpy(&body, unread->data + at + sizeof(frame), frame.body_bytes);
        at += sizeof(frame) + frame.body_bytes;
        stream->is_broken = !take_message(stream, &frame, &body, answers);
    }
    unread->length -= at;
    memmove(unread->data, unread->data + at, unread->length);
    return !stream->is_broken;
}

void trace_stream_end(struct trace_stream *stream, bool process_is_gone)
{
    const char *topic = stream->host->plan.count > 0 ? NOTE_EXACT : NOTE_KERNELS;
    char text[160];

    if (stream->is_broken)
        note_of_process(stream, topic,
                        "sent something that this version of warpgauge cannot read, so the rest of "
                        "its work is missing");
    else if (stream->is_traced && !stream->has_left)
        note_of_process(
            stream, topic,
            process_is_gone
                ? "was killed or skipped its exit handlers, so its last moments may be missing"
                : "outlived the command, so the rest of its work is missing");
    snprintf(text, sizeof(text),
             "has %" PRId64
             " records left out, for an impossible time or GPU, or a limit of captures",
             stream->unplaced);
    if (stream->unplaced > 0)
        note_of_process(stream, topic, text);
    buffer_free(&stream->unread);
    buffer_free(&stream->names);
    free(stream);
}
