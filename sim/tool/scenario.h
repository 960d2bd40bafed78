/* Turning a scenario file into a world. */
#pragma once

#include "world/world.h"

/* Prints why and returns NULL on failure. A bad scenario leaves the world file untouched. */
struct world *scenario_prepare(const char *scenario_path, const char *world_path);
