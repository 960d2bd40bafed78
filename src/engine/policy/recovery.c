#include "engine/policy/recovery.h"

#include "base/clock.h"

#define FORGIVEN_AFTER_NS (10 * SECOND)
#define LONGEST_WAIT_NS (30 * SECOND)
#define QUICKEST_DECODE_NS (50 * MS)

int64_t backoff_ns(unsigned attempt, int64_t first_ns, int64_t longest_ns)
{
    int64_t wait_ns = first_ns;

    for (unsigned i = 1; i < attempt && wait_ns < longest_ns; i++)
        wait_ns *= 2;
    return min_i64(wait_ns, longest_ns);
}

void recovery_note_success(struct recovery *recovery, int64_t now_ns)
{
    if (!recovery->well)
        recovery->well_since_ns = now_ns;
    recovery->well = true;
}

struct remedy recovery_decide(struct recovery *recovery, enum status status, int64_t now_ns)
{
    if (recovery->well && now_ns - recovery->well_since_ns >= FORGIVEN_AFTER_NS)
        recovery->failures = recovery->refusals = 0;
    if (status != recovery->last_status)
        recovery->refusals = 0;
    recovery->last_status = status;
    recovery->well = false;

    unsigned failures = is_refusal(status) ? ++recovery->refusals : ++recovery->failures;
    int64_t wait_ns = failures > 2 ? backoff_ns(failures - 2, 500 * MS, LONGEST_WAIT_NS) : 0;
    switch (status) {
    case STATUS_UNSUPPORTED: /* it can change, as when MIG is turned off */
        return (struct remedy){false, backoff_ns(failures, 60 * SECOND, 600 * SECOND), failures};
    case STATUS_PENDING: /* a MIG instance has gone, which no new worker would cure */
        return (struct remedy){false, backoff_ns(failures, 250 * MS, 4 * SECOND), failures};
    case STATUS_BUSY:
        return (struct remedy){false, backoff_ns(failures, 500 * MS, 3 * SECOND), failures};
    case STATUS_NO_PERMISSION:
    case STATUS_NO_LIBRARY:
        return (struct remedy){false, backoff_ns(failures, SECOND, 2 * LONGEST_WAIT_NS), failures};
    case STATUS_NO_DRIVER: /* only a new process loads a new library */
        return (struct remedy){true, backoff_ns(failures, 250 * MS, 4 * SECOND), failures};
    case STATUS_GPU_LOST:
        return (struct remedy){true, backoff_ns(failures, 500 * MS, LONGEST_WAIT_NS), failures};
    case STATUS_HUNG:
    case STATUS_CRASHED: /* the worker is gone already */
        return (struct remedy){false, wait_ns, failures};
    default:
        return (struct remedy){failures % 2 == 0, wait_ns, failures};
    }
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
