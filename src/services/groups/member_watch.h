/*
 * A watch of a group's or job's members, which follows them whatever ids they get. It never starts
 * or reshapes counter sampling. No user has chosen its fields, so those that a GPU lacks are not
 * logged.
 */
#pragma once

#include "services/groups/members.h"

struct member_watch_settings {
    const struct field *const *fields;
    size_t count;
    int64_t interval_ns;
    bool with_instances;              /* the GPU instances of its GPUs too */
    void (*on_change)(void *context); /* as for watch_on_change; or NULL */
    void *context;
};

struct member_watch *member_watch_new(struct event_base *loop, struct engine *engine,
                                      const struct members *members,
                                      const struct member_watch_settings *settings);
void member_watch_free(struct member_watch *watch); /* accepts NULL */

/* For this turn of the loop. */
const struct watch *member_watch_current(const struct member_watch *watch);

/* From the next turn of the loop, it watches only these. */
void member_watch_narrow(struct member_watch *watch, const struct members *members);

/* Has every field read now, as a new watch does. */
void member_watch_refresh(struct member_watch *watch);
int64_t member_watch_refreshed_ns(const struct member_watch *watch);

/* Whether the source has answered for each field since then, with a value or a reason. */
bool member_watch_is_fresh(const struct member_watch *watch, enum source source);
