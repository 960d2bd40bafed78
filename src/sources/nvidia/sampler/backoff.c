#include "sources/nvidia/sampler/backoff.h"

#include "base/clock.h"

#define QUICKEST_DECODE_NS (50 * MS)

const struct backoff_pace monitoring_pace = {2, 500 * MS, 30 * SECOND, 10 * SECOND};
const struct backoff_pace recording_pace = {1, 100 * MS, 5 * SECOND, 5 * SECOND};

int64_t backoff_ns(unsigned attempt, int64_t first_ns, int64_t longest_ns)
{
    int64_t wait_ns = first_ns;

    for (unsigned i = 1; i < attempt && wait_ns < longest_ns; i++)
        wait_ns *= 2;
    return min_i64(wait_ns, longest_ns);
}

void backoff_note_success(struct backoff *backoff, int64_t now_ns)
{
    if (!backoff->well)
        backoff->well_since_ns = now_ns;
    backoff->well = true;
}

int64_t backoff_note_failure(struct backoff *backoff, const struct backoff_pace *pace,
                             enum status status, int64_t now_ns)
{
    if (backoff->well && now_ns - backoff->well_since_ns >= pace->forgiven_after_ns)
        backoff->failures = backoff->refusals = 0;
    if (status != backoff->last_status)
        backoff->refusals = 0;
    backoff->last_status = status;
    backoff->well = false;

    unsigned attempt = is_refusal(status) ? ++backoff->refusals : ++backoff->failures;
    if (attempt <= pace->tries_at_once)
        return 0;
    return backoff_ns(attempt - pace->tries_at_once, pace->first_ns, pace->longest_ns);
}

unsigned relieve_overflow(struct pm_options *options, unsigned steps, size_t buffer_cap_bytes)
{
    unsigned taken = 0;

    if (options->buffer_bytes > buffer_cap_bytes)
        options->buffer_bytes = buffer_cap_bytes;
    for (; taken < steps; taken++) {
        if (!options->apart)
            options->apart = true;
        else if (options->buffer_bytes < buffer_cap_bytes)
            options->buffer_bytes =
                (size_t)min_i64((int64_t)options->buffer_bytes * 4, (int64_t)buffer_cap_bytes);
        else if (options->decode_every_ns > QUICKEST_DECODE_NS)
            options->decode_every_ns = max_i64(options->decode_every_ns / 2, QUICKEST_DECODE_NS);
        else
            break;
    }
    return taken;
}
