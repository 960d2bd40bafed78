/* When to try again after a session has failed, and how to ease one that overflows. No I/O. */
#pragma once

#include "model/messages.h"

struct backoff_pace {
    unsigned tries_at_once;
    int64_t first_ns, longest_ns; /* of the waits after those, which double */
    int64_t forgiven_after_ns;    /* of staying well */
};

/* A recording is short and a wait is a gap in it, so it tries sooner than an engine does. */
extern const struct backoff_pace monitoring_pace, recording_pace;

/* Starts zeroed. */
struct backoff {
    unsigned failures; /* since it last stayed well for a while */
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

/* Counts it, and returns how long to wait before the next try. */
int64_t backoff_note_failure(struct backoff *backoff, const struct backoff_pace *pace,
                             enum status status, int64_t now_ns);
void backoff_note_success(struct backoff *backoff, int64_t now_ns);

/* first_ns, doubled for each attempt after the first, up to longest_ns. */
int64_t backoff_ns(unsigned attempt, int64_t first_ns, int64_t longest_ns);

/*
 * The options after `steps` overflows: smaller sets, then a larger buffer, then more frequent
 * decoding. Returns how many of the steps changed something.
 */
unsigned relieve_overflow(struct pm_options *options, unsigned steps, size_t buffer_cap_bytes);
