/* The flight recorder as a part of the engine's server: its start, and its answers over HTTP. */
#pragma once

#include "rpc/server/command.h"

/* After health and the records have started, and before the loop runs. The folder may be NULL. */
void recorder_start(struct control *control, const char *state_folder);
void recorder_stop(struct control *control); /* whether or not it was started */

/* What one exporter may show. */
struct recorder_viewer {
    struct control *control;
    const struct selector *gpus;
    bool shows_names;
};

/* For PART_HISTORY and PART_INCIDENTS. Sets the status and the body. */
void recorder_answer(const struct recorder_viewer *viewer, enum publisher_part part,
                     const char *query, struct http_response *response);

/* Reads the query of /api/v1/history, or with `id` that of /api/v1/incidents. */
bool recorder_read_query(const char *text, struct arena *arena, struct history_query *query,
                         const char **id, struct buffer *error);

/* The refusal if there is no recorder, or no such incident. */
#define NO_RECORDER "this engine runs without its recorder"
#define NO_INCIDENT "there is no such incident; `warpgauge incidents` lists them"
