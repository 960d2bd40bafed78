/*
 * The flight recorder's history. It has every GPU read once a second, and keeps the last day in
 * memory and in the state folder. It has no timer: all its work is done in the engine's turns.
 */
#pragma once

#include "engine/engine.h"
#include "services/history/past.h"

#include <sys/queue.h>

struct node_history;

/* Call it before the engine's first turn, and free it before the engine. The folder may be NULL. */
struct node_history *history_new(struct engine *engine, const char *state_folder);
void history_free(struct node_history *history); /* accepts NULL */

/* Seconds count from 1970, on the engine's grid. If the clock is set, all of them move with it. */
int64_t history_now(const struct node_history *history);
int64_t history_second_of(const struct node_history *history, int64_t at_ns);
int64_t history_start_of_second_ns(const struct node_history *history, int64_t second);

/* Of a GPU or an instance; NULL if it has none. Do not keep it beyond the current turn. */
const struct gpu_series *history_series(const struct node_history *history, const struct gpu *gpu);
struct past *history_past(struct node_history *history);

/* Those of a whole GPU now, without their utilisation; NULL if they are not known. */
const struct process_list *history_processes(const struct gpu *gpu);

/* As past_answer. */
struct doc_history *history_answer(struct arena *arena, struct node_history *history,
                                   const struct history_query *query,
                                   const struct selector *visible, struct buffer *error);

/* Has it saved now and not at the end of the minute, though at most once in a few seconds. */
void history_save_early(struct node_history *history);

/* Either call may be NULL. The listener must last until it is taken off. */
struct history_listener {
    void (*on_second)(void *context);
    void *context;
    void (*on_turn)(void *context); /* after the history has taken in what the turn brought */
    LIST_ENTRY(history_listener) siblings;
};

void history_listen(struct node_history *history, struct history_listener *listener);
void history_unlisten(struct history_listener *listener);
