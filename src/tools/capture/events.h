/* Reading a capture's kernels, copies and ranges in the order of their starts. */
#pragma once

#include "tools/capture/reader.h"

enum {
    EVENTS_OF_ALL_GPUS = -2
};

struct event_reader;

/*
 * Gives every range, and the work of the GPU at this position. Several can be open beside each
 * other and beside the samples. Each must be closed before the capture is.
 */
struct event_reader *events_open(struct capture_reader *capture, int gpu);
void events_close(struct event_reader *reader); /* accepts NULL */

/* False at the end, with why->status STATUS_OK, or on meeting damage. */
bool events_next(struct event_reader *reader, struct capture_event *out, struct reason *why);
