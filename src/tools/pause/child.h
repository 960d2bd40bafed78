/* Running a command for the length of a lease. */
#pragma once

/*
 * The command inherits the lease, a connection (or -1), so that it outlasts this process. Signals
 * are passed on. Returns the command's exit status, or dies of the signal that it died of.
 */
int run_with_lease(const char *program, char **command, int lease);
