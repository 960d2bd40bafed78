/* A scenario's loads: a name, an object of values, or an array of phases. */
#pragma once

#include "tool/place.h"
#include "world/load.h"
#include "world/profile.h"

/* An absent value is idle. */
bool read_load(const struct place *place, const struct profile *profile, struct load *out);
