/* An engine of a command's own, for when none is running. */
#pragma once

#include <stdbool.h>

/* Whether those started from now on also write the health state. Otherwise they only read it. */
void private_engine_keep_state(bool keeps);
bool private_engine_keeps_state(void);

/* They and their workers then have this file in place of our standard output and error. */
void private_engine_log_to(int fd);

/*
 * Forks a quiet engine with no listeners, given these further flags of `serve` (the list ends in
 * NULL). Returns a connected control socket, or -1 after printing why not. Closing it ends the
 * engine; private_engine_stop does that and waits.
 */
int private_engine_start(const char *const *flags);
void private_engine_stop(int fd);
