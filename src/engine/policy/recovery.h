/* What to try, and when, after a lane has failed. It never gives up. */
#pragma once

#include "model/messages.h"

struct remedy {
    bool new_worker; /* otherwise a new session is enough */
    int64_t wait_ns;
    unsigned attempt;
};

/* Starts zeroed. */
struct recovery {
    unsigned failures; /* since the lane last stayed well for a while */
    unsigned refusals; /* counted apart, so that neither kind lengthens the other's waits */
    enum status last_status;
    bool well;
    int64_t well_since_ns;
};

/* Nothing is broken: we are not let in. */
static inline bool is_refusal(enum status status)
{
    return status == STATUS_UNSUPPORTED || status == STATUS_NO_LIBRARY ||
           status == STATUS_NO_PERMISSION || status == STATUS_BUSY;
}

struct remedy recovery_decide(struct recovery *recovery, enum status status, int64_t now_ns);
void recovery_note_success(struct recovery *recovery, int64_t now_ns);

/* first_ns, doubled for each attempt after the first, up to longest_ns. */
int64_t backoff_ns(unsigned attempt, int64_t first_ns, int64_t longest_ns);

/*
 * The options after `steps` overflows: smaller sets, then a larger buffer, then more frequent
 * decoding. Returns how many of the steps changed something.
 */
unsigned relieve_overflow(struct pm_options *options, unsigned steps, size_t buffer_cap_bytes);
