/* Pointing this process's environment, and so its children, at the simulator or the fault shim. */
#pragma once

#include "base/buffer.h"

#include <limits.h>

#define WORLD_VARIABLE "WARPGAUGE_SIM_WORLD" /* its path, once it has been entered */

/* One of our files: beside the program in a build, or in its library folder once installed. */
bool program_find_part(const char *name, char path[PATH_MAX]);

/* Prepares a scenario, or takes a world that exists. Returns the world's descriptor, or -1. */
int simulation_enter(const char *scenario, struct buffer *error);

/* For the real driver: wraps it in the shim. Returns the fault table's descriptor, or -1. */
int simulation_wrap_driver(struct buffer *error);

/*
 * For a command that loads the vendor libraries itself. The loader reads its search path only at
 * start, so this enters the simulation and runs the same command line again; in that second run
 * it returns true at once. False, after printing why, on failure.
 */
bool simulation_enter_self(const char *scenario);
