/* The time in which something could not be watched. Pure. Times are seconds since the job began. */
#pragma once

#include "base/util.h"

/* Zeroed, nothing has been watched since the start. */
struct gaps {
    double seconds; /* up to `last_at` */
    double last_at;
    bool watching; /* since then */
    bool has_watched;
    double latest_from, latest_to; /* the latest gap, as far as `seconds` holds it */
};

void gaps_note(struct gaps *gaps, bool watching, double at);

/* For time that passed with nobody there to note it. */
void gaps_note_pause(struct gaps *gaps, double seconds);

/* For a job of this length. A stop waits for readings, so notes may go on past its end. */
double gaps_seconds(const struct gaps *gaps, double length);
