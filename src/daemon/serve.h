/* Running an exporter, an engine or both until told to stop. */
#pragma once

#include "base/log.h"
#include "config/serve_options.h"

struct serve_role {
    int client; /* a connection to serve and to end with; or -1 */
    enum log_level log_level;
    /* For a host engine; or NULL. The address is NULL unless it listens on TCP. */
    void (*on_ready)(const char *socket, const char *address);
};

/* Returns the exit status. */
int serve_run(struct serve_options *options, const struct serve_role *role);

int serve_main(int count, char **arguments);

/* For a parse that does not lead to a run: 2 for wrong usage, and 1 for any other mistake. */
int serve_status_of(enum parse_outcome outcome, const struct serve_options *options);
