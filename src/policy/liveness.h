/* Whether a profiling window may be believed, given what followed it and the GPU's utilisation. */
#pragma once

#include "protocol/messages.h"

#define UTILISATION_UNKNOWN (-1.0)

enum verdict {
    VERDICT_BELIEVE,
    VERDICT_HOLD,  /* keep the window back and look again soon */
    VERDICT_CHECK, /* drop it, and see whether a fresh session says the same */
    VERDICT_STALLED,
};

/* One per session, starting zeroed. */
struct liveness {
    bool seasoned;       /* it has had a window believed */
    bool flat_when_idle; /* even a fresh session showed no PCIe traffic on the idle GPU */
    bool only_copying;   /* a fresh session agreed that the engines rest under high utilisation */
    bool doubting;
    int64_t doubt_since_ns;
};

enum verdict liveness_judge(struct liveness *liveness, const struct evidence *evidence,
                            double utilisation_percent, int64_t now_ns);

/* After an Xid, what a fresh session once confirmed no longer counts. */
void liveness_distrust(struct liveness *liveness);
