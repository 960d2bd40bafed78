/* An engine of a command's own, for when none is running. */
#pragma once

#include <stdbool.h>

/* It reads the health state but leaves it as it is, unless this has been called before its start.
 */
void private_engine_keep_state(void);
bool private_engine_keeps_state(void);

/*
 * Forks a quiet engine with no listeners, given these further flags of `serve` (the list ends in
 * NULL). Returns a connected control socket, or -1 after printing why not. Closing it ends the
 * engine; private_engine_stop does that and waits.
 */
int private_engine_start(const char *const *flags);
void private_engine_stop(int fd);
