/* Finding out whether GPUs can be profiled, by a real reading. */
#pragma once

#include "compat/dcgmi/verb.h"

/*
 * Appends, for each of `gpus`, the field of the status document that best shows how its profiling
 * stands, and says on standard error what is in the way. Returns an outcome.
 */
int profiling_probe(struct invocation *run, const json_t *gpus, json_t *verdicts);
