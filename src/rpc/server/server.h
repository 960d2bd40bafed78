/* The control socket: one JSON object a line, each answered by one. */
#pragma once

#include "engine/engine.h"

struct fault_table;
struct listener;
struct records;
struct control_server;
struct control;

struct control_settings {
    const char *path;           /* NULL for the default place; "none" for no listener */
    const char *group;          /* whose members may change things too; or NULL */
    struct fault_table *faults; /* NULL unless the engine was started for injection */
    const char *state_folder;   /* or NULL */
    struct listener *claimed;   /* open already, at `path` or elsewhere, and taken over; or NULL */
    bool is_host_engine;
};

/* A socket that is taken or unwritable is tried again. Only an unknown group gives NULL. */
struct control_server *control_server_new(struct event_base *loop, struct engine *engine,
                                          const struct control_settings *settings,
                                          struct buffer *error);
void control_server_free(struct control_server *server);

/* For the exporter in this process, which does not come through the socket. */
struct control *control_server_shared(struct control_server *server);

const char *control_server_path(const struct control_server *server); /* NULL if not listening */
bool control_server_is_at(const struct control_server *server, const char *path);
void control_server_try_again(struct control_server *server); /* to listen, if it does not */

/* The groups and jobs. It must be called before the loop runs. */
void control_server_keep(struct control_server *server, struct records *records);

/* Serves an already connected client, with full rights; when it leaves, the loop is ended. */
void control_server_adopt(struct control_server *server, int fd);
