/* What to try, and when, after a lane has failed. It never gives up. */
#pragma once

#include "sources/nvidia/sampler/backoff.h"

struct remedy {
    bool new_worker; /* otherwise a new session is enough */
    int64_t wait_ns;
    unsigned attempt;
};

struct remedy recovery_decide(struct backoff *backoff, enum status status, int64_t now_ns);
