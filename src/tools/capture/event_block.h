/* The bytes of an event in a block. docs/reference/capture.md describes them. */
#pragma once

#include "base/buffer.h"
#include "tools/capture/trace.h"

enum {
    BLOCK_EVENTS = 8192
};

/* `previous_ns` is the start of the event before, or of the block. */
void event_encode(struct buffer *block, int64_t previous_ns, const struct capture_event *event);

/*
 * Reads the event that follows *event, which keeps its GPU, and moves *at. False if the bytes are
 * no event.
 */
bool event_decode(const uint8_t **at, const uint8_t *end, struct capture_event *event);
