/* The "processes" of a scenario's GPU. */
#pragma once

#include "tool/place.h"
#include "world/world.h"

bool read_processes(const struct place *processes, struct gpu *gpu);
