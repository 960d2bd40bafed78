/* `counters plan --fields`: the counters that the engine would sample for profiling fields. */
#pragma once

#include "sources/nvidia/sampler/plan.h"
#include "tools/counters/counters.h"

/* Takes ids, names and "all", separated by commas; the list is cut up in place. */
enum parse_outcome counters_want_fields(const char *program, char *list, struct plan *plan);

/* Returns the exit status. */
int counters_plan_fields(const struct counters_options *options, const struct catalog *catalog,
                         struct plan *plan, enum packing packing);
