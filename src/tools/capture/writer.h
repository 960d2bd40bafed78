/* Writing a capture. The file alone is a whole capture after every flush. One thread at a time. */
#pragma once

#include "tools/capture/capture.h"

struct capture_writer;

/*
 * Fails if the file exists, unless `replace`: then the capture is a draft beside it until it has
 * samples. One that has a command's arguments is for its owner alone. On failure *out is NULL.
 */
enum status capture_create(const char *path, bool replace, const struct capture_header *header,
                           struct capture_writer **out, struct reason *why);

/* Entries come in time order, and a sample lasts under 4 s. After a failure, only finish. */
enum status capture_add(struct capture_writer *writer, const struct capture_entry *entry,
                        struct reason *why);

/* Puts what has been added into the file. */
enum status capture_flush(struct capture_writer *writer, struct reason *why);

/* Leaves an old file in its place, samples or not. */
void capture_keep_old(struct capture_writer *writer);

/* Whether an old file is still in its place. */
bool capture_is_draft(const struct capture_writer *writer);

/*
 * Stores the ending, which needs no new disk space, or removes a draft. It frees the writer
 * whatever happens.
 */
enum status capture_finish(struct capture_writer *writer, const struct capture_ending *ending,
                           struct reason *why);
