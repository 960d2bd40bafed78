/* Finding out whether GPUs can be profiled, by a real reading. */
#pragma once

#include "compat/dcgmi/verb.h"

/*
 * Appends, for each of `gpus`, the field that best shows how its profiling stands, and says on
 * standard error what is in the way. It reads the
 * status document anew, and returns an outcome.
 */
int profiling_probe(struct invocation *run, const entity_refs *gpus, doc_fields *verdicts);
