/*
 * Which jobs have stopped, by their keys, and when their reports are deleted. The caller commits
 * its changes.
 */
#pragma once

#include "base/text_map.h"
#include "model/documents/job.h"
#include "services/archive/archive.h"

struct event_base;
struct finished;

struct finished *finished_new(struct event_base *loop, struct archive *archive);
void finished_free(struct finished *finished);

/* Adds a file's stopped jobs, as older than those that are known. */
void finished_take_up(struct finished *finished, const struct record_set *records);

void finished_add(struct finished *finished, const char *key, const struct doc_job *report,
                  const integer_array *pids);
bool finished_has(const struct finished *finished, const char *key);
void finished_remove(struct finished *finished, const char *key);

/* The oldest first. A key lasts until its job is removed. */
const struct text_map *finished_keys(const struct finished *finished);

/* The latest job that saw the process, or NULL. */
const char *finished_find_pid(const struct finished *finished, int64_t pid);
bool pids_include(const integer_array *pids, int64_t pid);
