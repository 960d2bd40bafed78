/* The signals that `record` takes, and the command that it runs. */
#pragma once

#include "base/util.h"

#include <signal.h>

struct child {
    char **environment; /* as it was given, whatever the recorder sets for itself later */
    sigset_t awaited, mask_before;
    pid_t pid;       /* 0 unless it is running */
    int exit_status; /* as a shell gives it; -1 until it has ended */
    int end_signal;  /* the one that killed it, or 0 */
    int stop_signal; /* one that came while no command ran, or 0 */
};

/* Before any thread starts. From then on signals arrive only through child_wait. */
void child_init(struct child *child);
void child_free(struct child *child);

/* Gives the command this process's environment as it is now. */
void child_take_environment(struct child *child);

/* False if it cannot be run. That is reported, and it has then ended with 126 or 127. */
bool child_start(struct child *child, const char *program, char **command);

/* Waits for one signal, or until that monotonic time. A running command is passed the signal. */
void child_wait(struct child *child, int64_t until_ns);
