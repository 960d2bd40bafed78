/*
 * The file that holds the health state. A thread writes it, so that a disk which hangs never holds
 * the engine up for more than a moment. Trouble is reported as TROUBLE_HEALTH_STATE, and retried.
 */
#pragma once

#include "services/health/saved.h"

struct state_file;

/* False if the state makes no sense, which counts as damage. */
typedef bool state_taker(void *context, const struct saved_state *state);

struct state_file *state_file_new(const char *folder);
void state_file_free(struct state_file *file); /* gives the disk a few seconds to finish */

/* Waits up to that long for an engine that is on its way out. Writing goes on trying. */
void state_file_lock(struct state_file *file, int64_t patience_ns);

/*
 * False if there is a state that cannot be had now, and that must not be overwritten. Otherwise
 * `take` has been given it, or its backup if it is damaged, unless there is none yet. With
 * `may_repair`, a damaged file is set aside.
 */
bool state_file_read(struct state_file *file, state_taker *take, void *context, bool may_repair);

bool state_file_was_damaged(const struct state_file *file);

/*
 * Takes over the state. It normally returns once that would survive a SIGKILL. With `lasting` a
 * backup is made too, which survives a loss of power.
 */
void state_file_write(struct state_file *file, struct saved_state state, bool lasting);
bool state_file_is_written(struct state_file *file);
