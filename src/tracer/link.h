/*
 * The traced process's connection to `warpgauge profile`. Any thread may call these. Messages wait
 * in memory for link_flush, so the program is never held up by a slow reader.
 */
#pragma once

#include "base/buffer.h"
#include "tracer/protocol.h"

/* Connects, if this process has not tried yet. False if nobody listens, or no longer. */
bool link_connect(void);
const struct trace_plan *link_plan(void);

void link_send(enum trace_message kind, const void *body, size_t bytes);
void link_note(const char *topic, const char *format, ...) PRINTF_LIKE(2, 3);

/* The number of a name, which is sent the first time. */
uint32_t link_work_name(const char *text);
uint32_t link_range_name(const char *text, uint32_t parent);

void link_flush(void);

/* Sends at once, and waits a bounded time for the answer. `answer` may be NULL. */
bool link_ask(enum trace_message kind, const void *body, size_t bytes, struct buffer *answer);

/* For pthread_atfork. The child forgets its parent's connection, and may make its own. */
void link_before_fork(void);
void link_after_fork(bool is_child);
