/* A check on this machine, as a command runs it. */
#pragma once

#include "check/check.h"

struct check_place {
    const char *program;                              /* for messages */
    const char *socket, *simulate, *state_dir, *kmsg; /* each NULL if not given */
    void (*on_progress)(void *context, const struct check_progress *progress); /* or NULL */
    void *context;
    const int *connections; /* two to the engine, which it takes in place of `socket`; or NULL */
};

/*
 * Uses the running engine or starts a private one, runs the check, and has the node remember what
 * failed and passed. It may be called again. The caller frees the report's arena. Returns the
 * signal that stopped it, or 0.
 */
int check_here(const struct check_place *place, const struct check_request *request,
               struct check_report *report);
