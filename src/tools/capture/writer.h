/* Writing a capture. The file alone is a whole capture after every flush. Threads may share it. */
#pragma once

#include "tools/capture/capture.h"

struct capture_writer;

/*
 * Stores the header's facts about the run, and no GPU. Fails if the file exists, unless `replace`:
 * then the capture is a draft beside it until it has samples. One that has a command's arguments is
 * for its owner alone. On failure *out is NULL.
 */
enum status capture_create(const char *path, bool replace, const struct capture_header *header,
                           struct capture_writer **out, struct reason *why);

/*
 * Returns its position, for at most CAPTURE_MAX_GPUS. A failure to write lasts, so of this and of
 * the other calls that return no status, the next flush tells.
 */
int capture_add_gpu(struct capture_writer *writer, const struct capture_header *header);

/* The same text and parent give the same number. Past the limits, all share one name. */
uint32_t capture_add_name(struct capture_writer *writer, const char *text, uint32_t parent);

/* Its position, or -1 past the limit. */
int capture_add_process(struct capture_writer *writer, const struct capture_process *process);
void capture_add_event(struct capture_writer *writer,
                       const struct capture_event *event); /* any order */
void capture_add_note(struct capture_writer *writer, const struct capture_note *note);

/* False past the limit. */
bool capture_add_exact(struct capture_writer *writer, const struct capture_exact *exact);

/* A GPU's entries come in time order, and a sample lasts under 4 s. */
enum status capture_add(struct capture_writer *writer, int gpu, const struct capture_entry *entry,
                        struct reason *why);

/* Puts what has been added into the file. */
enum status capture_flush(struct capture_writer *writer, struct reason *why);

/* While it keeps, an old file stays in its place, samples or not. */
void capture_keep_old(struct capture_writer *writer, bool keeps);

/* Whether an old file is still in its place. */
bool capture_is_draft(const struct capture_writer *writer);

/*
 * Stores the ending, which needs no new disk space, or removes a draft. It frees the writer
 * whatever happens.
 */
enum status capture_finish(struct capture_writer *writer, const struct capture_ending *ending,
                           struct reason *why);
