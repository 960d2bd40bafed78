/* A thread that calls a function whenever that is next due. */
#pragma once

#include "base/reason.h"

#include <pthread.h>
#include <stdatomic.h>

struct stepper {
    /* Set by the caller. `step` returns the monotonic time of its next call, or NEVER to end. */
    int64_t (*step)(void *context);
    void *context;

    _Atomic bool has_ended; /* by itself; the process then gets SIGCHLD, which ends a child_wait */
    bool is_started;
    int stop_fd;
    pthread_t thread;
};

enum status stepper_start(struct stepper *stepper, struct reason *why);

/* Waits for the step in progress. It does nothing to a stepper that is not started. */
void stepper_stop(struct stepper *stepper);
