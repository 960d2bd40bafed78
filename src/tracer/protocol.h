/*
 * What the library in a traced process says to `warpgauge profile`, over a stream socket. Both are
 * of one build and on one machine, so messages are plain structs.
 */
#pragma once

#include "tools/capture/trace.h"

#define TRACER_LIBRARY "libwarpgauge-trace.so"

#define TRACER_SOCKET_VARIABLE "WARPGAUGE_TRACE_SOCKET"
#define TRACER_CUPTI_VARIABLE "WARPGAUGE_TRACE_CUPTI" /* for a program that has none of its own */

enum {
    TRACER_VERSION = 1,
    TRACER_MAX_DEVICES = 64,
    TRACER_MAX_METRICS = 64,
    TRACER_LONGEST_BODY = CAPTURE_NAME_BYTES + 64,
};

enum trace_message {
    TRACE_HELLO,  /* trace_hello; it comes first, and is answered with a trace_plan */
    TRACE_NAME,   /* a uint32_t parent, then the text with its NUL; names count from 1 */
    TRACE_EVENT,  /* trace_event */
    TRACE_DEVICE, /* trace_device; answered once the GPU is being sampled: see TRACE_ANSWER */
    TRACE_NOTE,   /* trace_note */
    TRACE_WANTS_COUNTERS, /* no body; answered once the counters are free */
    TRACE_EXACT,          /* trace_exact */
    TRACE_GOODBYE,        /* no body; nothing is lost from here on */
    /* From `profile`. For a device, the body is the metrics of --exact, each with its NUL. */
    TRACE_ANSWER,
};

struct trace_frame {
    uint32_t kind, body_bytes;
};

struct trace_hello {
    uint32_t version;
    int32_t rank;
    char name[64];
};

/* For --exact. Without it, count is 0. */
struct trace_plan {
    int64_t skip, count;
    int64_t of_ranges;
    char pattern[1024];
};

struct trace_event {
    uint64_t start_ns, end_ns; /* since 1970 */
    uint64_t amount;
    uint32_t kind, device; /* CUDA's number for it in this process */
    uint32_t name, range, stream, graph;
};

struct trace_device {
    uint32_t device;
    char uuid[44];
};

struct trace_note {
    char topic[16];
    char text[384]; /* it follows the process's name */
};

struct trace_exact {
    uint32_t kind, device, name, passes;
    double values[TRACER_MAX_METRICS];
};
