#include "policy/liveness.h"

#include "base/clock.h"

#define IDLE_PERCENT 5
#define BUSY_PERCENT 50
#define RESTING_ACTIVITY 0.001
#define COPYING_BYTES_PER_S 1e9
/* Utilisation is a mean over up to a second, so it stays high for a while after work ends. */
#define UTILISATION_LAG_NS (1500 * MS)

static enum verdict believe(struct liveness *liveness)
{
    liveness->seasoned = true;
    liveness->doubting = false;
    return VERDICT_BELIEVE;
}

static enum verdict hold_then(struct liveness *liveness, enum verdict verdict, int64_t now_ns)
{
    if (!liveness->doubting)
        liveness->doubt_since_ns = now_ns;
    liveness->doubting = true;
    return now_ns - liveness->doubt_since_ns < UTILISATION_LAG_NS ? VERDICT_HOLD : verdict;
}

/* A live GPU is never exactly flat, if only because we talk to it; but we do not assume so. */
static enum verdict judge_flat(struct liveness *liveness, double utilisation, int64_t now_ns)
{
    bool idle = utilisation >= 0 && utilisation < IDLE_PERCENT;

    if (idle && !liveness->seasoned && !liveness->doubting)
        liveness->flat_when_idle = true;
    if (liveness->flat_when_idle)
        return idle ? believe(liveness) : hold_then(liveness, VERDICT_STALLED, now_ns);
    return idle ? VERDICT_CHECK : VERDICT_STALLED;
}

enum verdict liveness_judge(struct liveness *liveness, const struct evidence *evidence,
                            double utilisation_percent, int64_t now_ns)
{
    if (evidence->flat)
        return judge_flat(liveness, utilisation_percent, now_ns);
    if (evidence->activity >= RESTING_ACTIVITY)
        liveness->only_copying = false;

    bool resting = evidence->activity >= 0 && evidence->activity < RESTING_ACTIVITY;
    bool unexplained =
        utilisation_percent >= BUSY_PERCENT && evidence->link_bytes_per_s < COPYING_BYTES_PER_S;
    if (!resting || !unexplained)
        return believe(liveness);
    /* Copies count as utilisation, so this can be true. A fresh session settles it. */
    if (!liveness->seasoned)
        liveness->only_copying = true;
    return liveness->only_copying ? believe(liveness) : hold_then(liveness, VERDICT_CHECK, now_ns);
}

void liveness_distrust(struct liveness *liveness)
{
    liveness->flat_when_idle = false;
    liveness->only_copying = false;
}
