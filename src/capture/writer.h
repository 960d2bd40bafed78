/* Writing a capture. The file alone is a whole capture after every flush. One thread at a time. */
#pragma once

#include "capture/capture.h"

struct capture_writer;

/* Fails if the file exists, unless `replace`. On failure *out is NULL. */
enum status capture_create(const char *path, bool replace, const struct capture_header *header,
                           struct capture_writer **out, struct reason *why);

/* Entries come in time order, and a sample lasts under 4 s. After a failure, only finish. */
enum status capture_add(struct capture_writer *writer, const struct capture_entry *entry,
                        struct reason *why);

/* Puts what has been added into the file. */
enum status capture_flush(struct capture_writer *writer, struct reason *why);

/* Stores the ending, which needs no new disk space, and frees the writer whatever happens. */
enum status capture_finish(struct capture_writer *writer, const struct capture_ending *ending,
                           struct reason *why);
