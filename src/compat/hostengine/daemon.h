/* Going into the background, and the pid file that says so. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* The process that holds the pid file, or 0. A lock says so, since a number can be stale. */
pid_t daemon_find(const char *pid_file);

/*
 * Returns 0 in the daemon, which holds the pid file and has let go of standard input and output.
 * The parent waits, prints what the daemon gives daemon_ready and gets 1; or -1 if it ended first.
 */
int daemon_fork(const char *pid_file);
void daemon_ready(const char *message);
void daemon_end(void);

/* Whether it has let go of the pid file within the time. */
bool daemon_await_end(const char *pid_file, pid_t pid, int64_t patience_ns);

/* Asks it to end, and waits. False with errno set. */
bool daemon_terminate(const char *pid_file, pid_t pid);
