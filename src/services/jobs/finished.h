/*
 * Which jobs have stopped, by their keys, and when their reports are deleted. The caller commits
 * its changes.
 */
#pragma once

#include "services/jobs/archive.h"

struct event_base;
struct finished;

struct finished *finished_new(struct event_base *loop, struct archive *archive);
void finished_free(struct finished *finished);

/* Adds a file's stopped jobs, as older than those that are known. */
void finished_take_up(struct finished *finished, const json_t *records);

void finished_add(struct finished *finished, const char *key, json_t *report,
                  json_t *pids); /* takes over both */
bool finished_has(const struct finished *finished, const char *key);
void finished_remove(struct finished *finished, const char *key);

/* The oldest first; start with NULL. A key lasts until its job is removed. */
const char *finished_next(const struct finished *finished, const char *key);

/* The latest job that saw the process, or NULL. */
const char *finished_find_pid(const struct finished *finished, int64_t pid);
bool pids_include(const json_t *pids, int64_t pid);
