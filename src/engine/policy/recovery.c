#include "engine/policy/recovery.h"

#include "base/clock.h"

#define LONGEST_WAIT_NS (30 * SECOND)

struct remedy recovery_decide(struct backoff *backoff, enum status status, int64_t now_ns)
{
    int64_t wait_ns = backoff_note_failure(backoff, &monitoring_pace, status, now_ns);
    unsigned failures = is_refusal(status) ? backoff->refusals : backoff->failures;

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
