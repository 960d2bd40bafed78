/*
 * The flight recorder's incidents. An Xid, an incident of health's, dead sampling or a hardware
 * slowdown starts a story, and what follows on that GPU joins it.
 */
#pragma once

#include "services/history/history.h"
#include "services/incidents/stories.h"

struct incidents;

/* Who holds a GPU is known to the exporters. `list` calls story_add_holder for each. */
struct holder_source {
    void (*list)(void *context, const struct gpu *gpu, struct story *story);
    void *context;
};

/* Make it after health and the history, and free it before them. The folder may be NULL. */
struct incidents *incidents_new(struct event_base *loop, struct engine *engine,
                                struct node_history *history, const char *state_folder,
                                struct holder_source holders);
void incidents_free(struct incidents *incidents); /* accepts NULL */

const struct stories *incidents_stories(const struct incidents *incidents);

/* With its readings up to now, if it is still being recorded. NULL if there is none. */
const struct story *incidents_find(struct incidents *incidents, const char *id);
