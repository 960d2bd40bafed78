/* Whether counters that stand still may be believed, given the GPU's utilisation. No I/O. */
#pragma once

#include "model/messages.h"

#define UTILISATION_UNKNOWN (-1.0)

enum verdict {
    VERDICT_BELIEVE,
    VERDICT_HOLD,  /* keep the window back and look again soon */
    VERDICT_CHECK, /* drop it, and see whether a fresh session says the same */
    VERDICT_STALLED,
};

/* What the engines did in the window that is about to be judged. */
enum window_activity {
    WINDOW_UNSEEN,
    WINDOW_RESTED,
    WINDOW_WORKED,
};

/* One per session, starting zeroed but for what the session before it has shown. */
struct liveness {
    bool has_evidence;   /* it has had a window believed, or has seen the engines work */
    bool moved;          /* some counter has */
    bool flat_when_idle; /* even a fresh session showed no PCIe traffic on the idle GPU */
    bool only_copying;   /* a fresh session agreed that the engines rest under high utilisation */
    bool must_move;      /* fresh sessions kept stalling, so flat is not taken for idle */
    bool second_opinion; /* it was opened to check resting engines, and they have not worked yet */
    bool doubting;
    enum window_activity window;
    int64_t doubt_since_ns;
    int64_t doubted_ns; /* earlier doubts, since the engines last worked or copies were seen */
};

enum verdict liveness_judge(struct liveness *liveness, const struct evidence *evidence,
                            double utilisation_percent, int64_t now_ns);

/* While it is doubting: from when a look that shows the same is held no longer. */
int64_t liveness_doubt_ends_ns(const struct liveness *liveness);

/* Whether only utilisation can tell it from frozen engines, so that unknown means believed. */
bool liveness_rests_on_utilisation(const struct evidence *evidence);

/* Work in a window that was never judged must not excuse the next. */
void liveness_begin_window(struct liveness *liveness);

/* A window's mean for the graphics engine or the SMs. Work in it shows life, whatever follows. */
void liveness_note_activity(struct liveness *liveness, double activity, int64_t now_ns);

/* After an Xid, what a fresh session once confirmed no longer counts. */
void liveness_distrust(struct liveness *liveness);

/*
 * For a recording's run of flat samples; never VERDICT_CHECK. Its samples are so short that a live
 * GPU has flat ones, and a fresh session would cost it a gap, so only a long run on a busy GPU is
 * a stall. `is_last` if no more samples will come, and then it is never VERDICT_HOLD.
 */
enum verdict liveness_judge_run(int64_t flat_ns, double utilisation_percent, bool is_last);

/* Whether such a run is so long that its verdict will soon need the utilisation. */
bool liveness_run_wants_utilisation(int64_t flat_ns);
