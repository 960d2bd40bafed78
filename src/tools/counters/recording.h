/* `counters plan --record`: what `warpgauge record --metrics` would sample on a chip. */
#pragma once

#include "tools/counters/counters.h"

/* Takes a preset or a list, and returns the exit status. */
int counters_plan_recording(const struct counters_options *options, const struct catalog *catalog,
                            const char *metrics);
