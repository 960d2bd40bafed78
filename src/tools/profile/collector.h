/*
 * The process that measures. It is apart from the one that runs the command, so that a crash or a
 * hang in the driver cannot touch the command, and so that it gives the counters back if that one
 * is killed.
 */
#pragma once

#include "tools/record/setup.h"
#include "tracer/protocol.h"

#include <limits.h>

struct profile_request {
    struct recording recording;
    struct trace_plan plan;
    char folder[96]; /* private, for the socket */
    char socket[108];
    const char *not_traced; /* why the library is not injected, or NULL */
};

enum collector_state {
    COLLECTOR_READY = 1,
    COLLECTOR_UNABLE,  /* the command is to run all the same */
    COLLECTOR_REFUSES, /* the flags are wrong, and it has said so */
    COLLECTOR_STORED,  /* all that is left is the summary */
};

/* What it sends. It gets a bool, whether the command runs, and then an int, the exit status. */
struct collector_news {
    enum collector_state state;
    char cupti[PATH_MAX];
};

/* In a fork of the process that runs the command, with a packet socket to it. */
void collector_run(struct profile_request *request, int parent);

void collector_remove_folder(const struct profile_request *request);
