/* A GPU's "defects". */
#pragma once

#include "tool/place.h"
#include "world/world.h"

bool read_defects(const struct place *place, struct gpu *gpu);
