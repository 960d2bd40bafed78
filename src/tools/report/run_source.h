/* One GPU of a capture as the analysis's input. */
#pragma once

#include "analysis/input.h"
#include "tools/capture/events.h"
#include "tools/report/timeline.h"

enum {
    MOST_OPERATIONS = 16384 /* further kernels share one row, and so do further copies */
};

struct run_source {
    struct run_input input;
    struct capture_reader *reader;
    int gpu;
    int parts[SIGNAL_COPYING][2]; /* the metrics that add up to each signal, or -1 */
    uint16_t *operation_of;       /* by name: 1 + its operation, or 0 */
    struct run_operation *operations;
    struct event_reader *events;
};

/* For the GPU that is selected in the reader, which is at position `gpu`. */
void run_source_init(struct run_source *source, struct capture_reader *reader, int gpu);
void run_source_free(struct run_source *source);

/* Every kernel, copy and memset must come here before the analysis begins. */
void run_source_add(struct run_source *source, const struct capture_event *event);

const char *signal_unit(enum signal signal);
