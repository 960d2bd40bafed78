/*
 * Runs a check: tests GPUs in child processes, watches them through an engine meanwhile, and judges
 * both. It prints nothing and handles no signal. tools/check/here.h wraps it for a command.
 */
#pragma once

#include "check/judge/request.h"
#include "rpc/client/client.h"

#define CHECK_CHILD_COMMAND "check-child"

struct check_progress {
    const struct check_gpu *gpu; /* only its identity is filled in */
    enum check_test test;
    double done;                       /* from 0 to 1 */
    const struct check_result *result; /* NULL until it has ended; the report has the last word */
};

struct check_setting {
    struct client *engine; /* connected; afterwards it is good only for closing */
    bool is_own_engine;    /* it was started for this check, with this process's rights */
    const char *program;   /* the path of warpgauge, which runs CHECK_CHILD_COMMAND */
    const char *host_root; /* under which /sys, /dev and /run lie; NULL for nowhere */
    const char *world;     /* tells a simulated machine from others; NULL for the real one */
    int cancel_fd;         /* the check ends once it is readable; or -1 */
    void (*on_progress)(void *context, const struct check_progress *progress); /* or NULL */
    void *context;
};

/* Always fills the report, whose arena the caller frees. SIGCHLD must not be ignored. */
void check_run(const struct check_request *request, const struct check_setting *setting,
               struct check_report *report);

/* A report of nothing, for a check that cannot begin. */
void check_report_start(struct check_report *report);

/* Gives the report's outcomes to the health service, and adds a note on what came of that. */
void check_record(struct client *engine, struct check_report *report);
void check_note_unrecorded(struct check_report *report, const char *why);

/* The child's main function. Its standard input is a socket to check_run. */
int check_child_main(int count, char **arguments);
