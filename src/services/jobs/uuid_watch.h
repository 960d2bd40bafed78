/*
 * A watch of GPUs that are named by UUID, and so are followed whatever numbers they get. It never
 * starts or reshapes counter sampling. No user has chosen its fields, so those that a GPU lacks are
 * not logged.
 */
#pragma once

#include "engine/engine.h"

#include <jansson.h>

struct uuid_watch_settings {
    const struct field *const *fields;
    size_t count;
    int64_t interval_ns;
    const json_t *uuids;              /* an array; NULL for every GPU */
    void (*on_change)(void *context); /* as for watch_on_change; or NULL */
    void *context;
};

struct uuid_watch *uuid_watch_new(struct event_base *loop, struct engine *engine,
                                  const struct uuid_watch_settings *settings);
void uuid_watch_free(struct uuid_watch *watch); /* accepts NULL */

const struct view *uuid_watch_view(const struct uuid_watch *watch, const struct gpu *gpu);

/* From the next turn of the loop, it watches only these. */
void uuid_watch_narrow(struct uuid_watch *watch, const json_t *uuids);

/* Has every field read now, as a new watch does. */
void uuid_watch_refresh(struct uuid_watch *watch);

/* Whether the source has answered for each field since then, with a value or a reason. */
bool uuid_watch_is_fresh(const struct uuid_watch *watch, enum source source);

/* The text's place in an array of texts, or -1. */
int uuid_position(const json_t *uuids, const char *uuid);
struct gpu *gpu_by_uuid(const struct engine *engine, const char *uuid);
