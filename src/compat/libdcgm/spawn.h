/* Starting a private engine from inside somebody else's program. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct spawned_engine {
    pid_t pid;
    bool is_child; /* only in a program that adopts orphans, such as a container's first */
};

/*
 * Runs `warpgauge embedded-engine` with these further arguments, of which the last is NULL. Gives
 * a connection to it, with which it ends; or -1 after saying why not.
 */
int spawned_engine_start(struct spawned_engine *engine, const char *const *arguments);

/* Once its connection has ended. A zeroed one is no engine. */
void spawned_engine_await_end(const struct spawned_engine *engine);
