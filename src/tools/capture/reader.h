/* Reading a capture as a stream, in constant memory, trusting nothing in it. */
#pragma once

#include "tools/capture/capture.h"

struct capture_reader;

/* Refuses a foreign, newer or damaged file. On failure *out is NULL. */
enum status capture_open(const char *path, struct capture_reader **out, struct reason *why);
void capture_close(struct capture_reader *reader); /* accepts NULL */

/* From then on the header's command names only the program and its script. */
void capture_hide_arguments(struct capture_reader *reader);

/* At least 1. The header and the entries are those of the selected GPU, at first of position 0. */
size_t capture_gpu_count(const struct capture_reader *reader);
void capture_select_gpu(struct capture_reader *reader, size_t position); /* it also rewinds */

/* What these point to lasts until the capture is closed. */
const struct capture_trace *capture_trace(const struct capture_reader *reader);
const struct capture_header *capture_header(const struct capture_reader *reader);
const struct capture_ending *capture_ending(const struct capture_reader *reader);

/* The position of the first metric with this role, or -1. */
int capture_find_role(const struct capture_header *header, const char *role);

/*
 * The next entry, whose pointers last until the next call. False at the end, with why->status
 * STATUS_OK, or on meeting damage.
 */
bool capture_next(struct capture_reader *reader, struct capture_entry *out, struct reason *why);

/* Starts again. Entries that a running recorder added since capture_open are never seen. */
void capture_rewind(struct capture_reader *reader);
