/* Which jobs have stopped, and when their reports are deleted. The caller commits its changes. */
#pragma once

#include "jobs/archive.h"

struct event_base;
struct finished;

struct finished *finished_new(struct event_base *loop, struct archive *archive,
                              const json_t *records);
void finished_free(struct finished *finished);

void finished_add(struct finished *finished, const char *id, json_t *report,
                  json_t *pids); /* takes over both */
bool finished_has(const struct finished *finished, const char *id);
void finished_remove(struct finished *finished, const char *id);
void finished_remove_all(struct finished *finished);

/* The latest job that saw the process, or NULL. */
const char *finished_find_pid(const struct finished *finished, int64_t pid);
bool pids_include(const json_t *pids, int64_t pid);
