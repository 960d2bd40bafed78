#include "base/retry.h"

#include "base/clock.h"

#define SHORTEST_DELAY_NS (20 * MS)
#define LONGEST_DELAY_NS (5 * SECOND)
#define STOPPING_NS (10 * SECOND)

void retry_note_failure(struct retry *retry, bool taken, int64_t now_ns)
{
    if (retry->since_ns == 0)
        retry->since_ns = now_ns;
    retry->has_rival = taken && now_ns - retry->since_ns >= STOPPING_NS;
}

int64_t retry_delay_ns(const struct retry *retry, int64_t now_ns)
{
    int64_t age_ns = now_ns - retry->since_ns;

    return age_ns >= STOPPING_NS ? LONGEST_DELAY_NS : max_i64(age_ns / 10, SHORTEST_DELAY_NS);
}

bool retry_may_take(struct retry *retry)
{
    bool had_rival = retry->has_rival;

    retry->has_rival = false;
    return !had_rival;
}
