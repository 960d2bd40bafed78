/* How commands reach an engine: the running one, or one of their own. Failures are printed. */
#pragma once

#include "config/flags.h"
#include "rpc/client/client.h"

#include <stdio.h>

struct connect_options {
    const char *socket, *collectors, *simulate, *profiling_source; /* NULL if not given */
    bool watches_collectors; /* the command asks a running engine for that file's fields */
};

/* Rows for a command's table of flags. */
/* clang-format off */
#define SOCKET_FLAG(text) \
    {"socket", NULL, NULL, FLAG_TEXT, text, "PATH", \
     "The engine's control socket (default: $" SOCKET_VARIABLE ", else the usual places).", 0, 0}
#define STATE_DIR_FLAG(text) \
    {"state-dir", NULL, NULL, FLAG_TEXT, text, "DIR|none", \
     "With no engine running: the state folder, as for serve.", 0, 0}
#define KMSG_FLAG(text) \
    {"kmsg", NULL, NULL, FLAG_TEXT, text, "PATH|none", \
     "With no engine running: the kernel log, as for serve.", 0, 0}
#define GPU_FLAG(list) \
    {"gpu", NULL, NULL, FLAG_LIST, list, "LIST", \
     "GPUs by number, UUID or bus id, separated by commas (default: all).", 0, 0}
#define JSON_FLAG(on) {"json", NULL, NULL, FLAG_BOOL, on, NULL, "Print JSON.", 0, 0}
#define CONNECT_FLAGS(options) \
    SOCKET_FLAG(&(options)->socket), \
    {"collectors", "f", NULL, FLAG_TEXT, &(options)->collectors, "FILE", \
     "The counters file. With an engine running, only doctor takes it.", 0, 0}, \
    {"profiling-source", NULL, NULL, FLAG_TEXT, &(options)->profiling_source, "auto|gpm|pm|none", \
     "With no engine running: where profiling values come from.", 0, 0}, \
    {"simulate", NULL, NULL, FLAG_TEXT, &(options)->simulate, "SCENARIO", \
     "Read simulated GPUs, whether or not an engine is running.", 0, 0}
/* clang-format on */

struct engine_link {
    const char *program; /* for messages */
    struct client client;
    bool is_private;
};

bool link_open_running(struct engine_link *link, const char *program, const char *socket);

/* Each pair is a flag of `serve` and its value, and is left out if that is NULL. */
bool link_start_private(struct engine_link *link, const char *const pairs[][2], size_t count);

/* Starts a private engine if none is running, unless --socket named one. */
bool link_open(struct engine_link *link, const char *program,
               const struct connect_options *options);
void link_close(struct engine_link *link);

/* Prints the client's error, and returns false. */
bool link_report_failure(const struct engine_link *link);

/* As client_call, but a failure is printed. */
bool link_call(struct engine_link *link, const struct rpc_request *request,
               struct rpc_reply *reply);

/* The GPUs of a GPU_FLAG, for a request. Without the flag, that is all of them. */
scalar_array gpu_names(struct arena *arena, const struct buffer *flag);
