/* Reading what one traced process sends, into the capture. It trusts nothing in it. */
#pragma once

#include "base/buffer.h"
#include "tools/record/recorder.h"
#include "tracer/protocol.h"

/* The metrics of --exact on one GPU. */
struct exact_metrics {
    struct buffer text;                                            /* each name with its NUL */
    uint32_t names[TRACER_MAX_METRICS], units[TRACER_MAX_METRICS]; /* in the capture */
    size_t count;
};

struct traced_gpu {
    int position; /* in the capture */
    struct exact_metrics exact;
};

/* What all the streams of a profile share. */
struct stream_host {
    const struct recording_target *target;
    struct trace_plan plan;
    /* Returns once the GPU is in the capture, and sampled if it can be. NULL past the limit. */
    const struct traced_gpu *(*use_gpu)(void *context, const char *uuid);
    void (*free_counters)(void *context);
    void *context;
    size_t greeted; /* processes */
};

struct trace_stream;

struct trace_stream *trace_stream_new(struct stream_host *host, int64_t pid);

/* Takes any number of bytes, and appends what is to be sent back. False if they make no sense. */
bool trace_stream_feed(struct trace_stream *stream, const void *bytes, size_t size,
                       struct buffer *answers);

/* Notes what may be missing, and frees the stream. */
void trace_stream_end(struct trace_stream *stream, bool process_is_gone);

/* A note in the capture, at the present time. */
void profile_note(const struct recording_target *target, const char *topic, int gpu,
                  const char *format, ...) PRINTF_LIKE(4, 5);
