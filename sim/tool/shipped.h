/* The libraries and scenarios that lie beside the program. */
#pragma once

#include "world/world.h"

#include <limits.h>

void print_library_folder(const struct world *world);

/* A path, or a shipped scenario's name. If it is neither, lists those and returns false. */
bool find_scenario(const char *name, char path[PATH_MAX]);
