/*
 * The launcher: a small process that keeps the capabilities which workers need. It starts
 * workers from a fixed menu, opens the one kernel log that it was told of, and does nothing else.
 */
#pragma once

#include "engine/supervision/worker.h"

#include <sys/types.h>

enum {
    LAUNCHER_MAX_WORKERS = 4 * MAX_GPUS
};

enum order_kind {
    ORDER_SPAWN, /* with the worker's socket and its traces */
    ORDER_KILL,
    ORDER_OPEN_LOG,
    ORDER_END_ALL,
};

struct order {
    enum order_kind kind;
    uint32_t token; /* the engine's name for a worker */
    enum worker_kind worker;
    char visible[VISIBLE_LIST_SIZE];
};

enum notice_kind {
    NOTICE_SPAWNED, /* `number` is the pid */
    NOTICE_EXITED,  /* `number` is the wait status */
    NOTICE_REFUSED, /* there is no process; `number` is errno */
    NOTICE_LOG,     /* with a descriptor, or `number` is errno */
};

struct notice {
    enum notice_kind kind;
    uint32_t token;
    int number;
};

struct launcher {
    int fd;
    pid_t pid;
};

/* Call before anything is opened that workers should not inherit. False with errno set. */
bool launcher_start(struct launcher *launcher, const char *kernel_log);

/* Has every worker ended, without waiting. Call it once their engine has been freed. */
void launcher_end_workers(struct launcher *launcher);

/* Ends every worker, sessions first, and the launcher; it takes under three seconds. */
void launcher_stop(struct launcher *launcher);
