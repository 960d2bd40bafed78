/* The child process that runs the loads, so that the sources see another process's work. */
#pragma once

#include "base/reason.h"
#include "tools/selftest/loads.h"

#include <sys/types.h>

#define RUNNER_COMMAND "selftest-runner"

struct runner {
    pid_t pid; /* 0 if there is no child */
    int fd;
    struct cuda_device_facts device;
    struct work_log log;
};

/* Starts an idle child on this GPU. It dies with its parent. */
enum status runner_start(struct runner *runner, const char *uuid, struct reason *why);
void runner_stop(struct runner *runner);

/* Begins the load, or carries on with it, and brings the log up to now. */
enum status runner_run(struct runner *runner, enum load_id load, struct reason *why);

/* The child: its one argument is the UUID, and its standard input is the socket. */
int runner_main(int count, char **arguments);
