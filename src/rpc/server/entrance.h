/*
 * Where clients come in: it keeps the control socket in its place, tries again for as long as it
 * cannot, and publishes that trouble.
 */
#pragma once

#include "base/util.h"

struct event_base;
struct entrance;
struct listener;

struct entrance_user {
    void (*on_client)(void *context, int fd); /* takes over the descriptor */
    void (*on_late_opening)(void *context);   /* the place has been got, but not at the start */
    void *context;
};

/* A NULL path is the default place. It waits for an engine there that is on its way out. */
struct entrance *entrance_new(struct event_base *loop, const char *path, const char *state_folder,
                              const struct entrance_user *user);
/* The same with a listener that is open already, which it takes over. */
struct entrance *entrance_adopt(struct event_base *loop, const struct listener *listener,
                                const char *state_folder, const struct entrance_user *user);
void entrance_free(struct entrance *entrance); /* accepts NULL */

/* Whoever had the place is leaving it to us, so it is tried again soon and often. */
void entrance_try_again(struct entrance *entrance); /* accepts NULL */

/* For a command's private engine: publishes the trouble of a node's engine that has no socket. */
void entrance_echo_trouble(const char *state_folder);

bool entrance_is_at(const struct entrance *entrance, const char *path); /* as listener_is_at */
const char *entrance_path(const struct entrance *entrance); /* NULL while it is not listening */
