#include "sources/nvidia/sampler/liveness.h"

#include "base/clock.h"

#define IDLE_PERCENT 5
#define LIGHT_PERCENT 10
#define BUSY_PERCENT 50
#define RESTING_ACTIVITY 0.001
#define COPYING_BYTES_PER_S 1e9
/* Utilisation is a mean over up to a second, renewed as often, and ours may be one look old. */
#define UTILISATION_LAG_NS (2500 * MS)
/* Read afresh, it lags by up to a second. When no more samples will come, less must do. */
#define RUN_PROOF_NS (1500 * MS)
#define RUN_DOUBT_NS (500 * MS)

static bool is_idle(double utilisation)
{
    return utilisation >= 0 && utilisation < IDLE_PERCENT;
}

static enum verdict believe(struct liveness *liveness)
{
    liveness->has_evidence = true;
    liveness->doubting = false;
    return VERDICT_BELIEVE;
}

static void note_work(struct liveness *liveness, int64_t now_ns)
{
    liveness->window = WINDOW_WORKED;
    liveness->has_evidence = liveness->moved = true;
    liveness->only_copying = liveness->second_opinion = false;
    liveness->doubt_since_ns = now_ns;
    liveness->doubted_ns = 0;
}

int64_t liveness_doubt_ends_ns(const struct liveness *liveness)
{
    return liveness->doubt_since_ns + UTILISATION_LAG_NS - liveness->doubted_ns;
}

static enum verdict hold_then(struct liveness *liveness, enum verdict verdict, int64_t now_ns)
{
    if (!liveness->doubting)
        liveness->doubt_since_ns = now_ns;
    liveness->doubting = true;
    return now_ns < liveness_doubt_ends_ns(liveness) ? VERDICT_HOLD : verdict;
}

/* A live GPU is never exactly flat, if only because we talk to it; but we do not assume so. */
static enum verdict judge_flat(struct liveness *liveness, double utilisation, int64_t now_ns)
{
    bool idle = is_idle(utilisation);

    if (liveness->must_move && !liveness->moved)
        return VERDICT_STALLED;
    if (idle && !liveness->has_evidence && !liveness->doubting)
        liveness->flat_when_idle = true;
    if (!liveness->flat_when_idle)
        return idle ? VERDICT_CHECK : VERDICT_STALLED;
    if (idle)
        return believe(liveness);
    /* Utilisation can only lag behind work that the counters have shown. */
    if (utilisation >= 0 && !liveness->moved)
        return VERDICT_STALLED;
    return hold_then(liveness, VERDICT_STALLED, now_ns);
}

static enum verdict judge_resting(struct liveness *liveness, const struct evidence *evidence,
                                  double utilisation, int64_t now_ns)
{
    /* A look often falls between the bursts of a light load; a whole window does not. */
    double suspicious = liveness->window == WINDOW_RESTED ? LIGHT_PERCENT : BUSY_PERCENT;

    if (is_idle(utilisation))
        liveness->only_copying = false;
    if (evidence->link_bytes_per_s >= COPYING_BYTES_PER_S) {
        liveness->doubted_ns = 0;
        return believe(liveness);
    }
    if (utilisation < suspicious) {
        /* Bursts that are each shorter than the lag still add up to a check. */
        if (liveness->doubting && liveness->window == WINDOW_RESTED)
            liveness->doubted_ns += now_ns - liveness->doubt_since_ns;
        return believe(liveness);
    }
    /* Copies count as utilisation, so this can be true. A fresh session settles it. */
    if (!liveness->has_evidence)
        liveness->only_copying = true;
    if (liveness->only_copying || liveness->second_opinion)
        return believe(liveness);
    return hold_then(liveness, VERDICT_CHECK, now_ns);
}

static enum verdict judge(struct liveness *liveness, const struct evidence *evidence,
                          double utilisation, int64_t now_ns)
{
    if (evidence->flat)
        return judge_flat(liveness, utilisation, now_ns);
    liveness->moved = true;
    if (evidence->activity < 0) /* no witness raises no doubt, and ends none */
        return liveness->doubting ? hold_then(liveness, VERDICT_CHECK, now_ns) : believe(liveness);
    if (evidence->activity < RESTING_ACTIVITY)
        return judge_resting(liveness, evidence, utilisation, now_ns);
    note_work(liveness, now_ns);
    return believe(liveness);
}

enum verdict liveness_judge(struct liveness *liveness, const struct evidence *evidence,
                            double utilisation_percent, int64_t now_ns)
{
    enum verdict verdict = judge(liveness, evidence, utilisation_percent, now_ns);

    liveness->window = WINDOW_UNSEEN;
    return verdict;
}

bool liveness_rests_on_utilisation(const struct evidence *evidence)
{
    return !evidence->flat && evidence->activity >= 0 && evidence->activity < RESTING_ACTIVITY &&
           evidence->link_bytes_per_s < COPYING_BYTES_PER_S;
}

void liveness_begin_window(struct liveness *liveness)
{
    if (liveness->window == WINDOW_WORKED)
        liveness->window = WINDOW_UNSEEN;
}

void liveness_note_activity(struct liveness *liveness, double activity, int64_t now_ns)
{
    if (activity >= RESTING_ACTIVITY)
        note_work(liveness, now_ns);
    else if (liveness->window == WINDOW_UNSEEN)
        liveness->window = WINDOW_RESTED;
}

void liveness_distrust(struct liveness *liveness)
{
    liveness->flat_when_idle = false;
    liveness->only_copying = liveness->second_opinion = false;
}

enum verdict liveness_judge_run(int64_t flat_ns, double utilisation_percent, bool is_last)
{
    if (flat_ns < (is_last ? RUN_DOUBT_NS : RUN_PROOF_NS))
        return is_last ? VERDICT_BELIEVE : VERDICT_HOLD;
    if (utilisation_percent >= BUSY_PERCENT)
        return VERDICT_STALLED;
    /* In the end there is no second opinion to be had. */
    if (utilisation_percent < 0 && !is_last && flat_ns < 2 * RUN_PROOF_NS)
        return VERDICT_HOLD;
    return VERDICT_BELIEVE;
}

bool liveness_run_wants_utilisation(int64_t flat_ns)
{
    return flat_ns >= RUN_DOUBT_NS / 2;
}
