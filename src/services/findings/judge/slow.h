/* The GPU that lags behind the like GPUs in its job. */
#pragma once

#include "services/findings/judge/judge.h"

enum {
    MOST_PEERS = 15 /* are compared, so that the work grows only as the GPUs do */
};

/* Writes the finding only if it returns true. One that `is_found` already is held to less. */
bool find_slow(const struct subject *gpu, const struct subject *all, size_t count, int64_t now,
               bool is_found, struct doc_finding *out);
