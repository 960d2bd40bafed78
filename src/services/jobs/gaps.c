#include "services/jobs/gaps.h"

#include <math.h>

void gaps_note(struct gaps *gaps, bool watching, double at)
{
    gaps->seconds = gaps_seconds(gaps, at);
    if (gaps->watching && !watching)
        gaps->latest_from = at;
    if (!gaps->watching || !watching)
        gaps->latest_to = at;
    gaps->last_at = at;
    gaps->watching = watching;
    gaps->has_watched |= watching;
}

void gaps_note_pause(struct gaps *gaps, double seconds)
{
    gaps->seconds += gaps->watching ? seconds : 0;
}

double gaps_seconds(const struct gaps *gaps, double length)
{
    double open = gaps->watching ? 0 : fmax(length - gaps->last_at, 0);
    double after_end = fmax(gaps->latest_to - fmax(gaps->latest_from, length), 0);

    return fmax(fmin(gaps->seconds + open - after_end, length), 0);
}
