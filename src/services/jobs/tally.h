/* Running statistics in constant memory. Pure. Times are seconds since the job began. */
#pragma once

#include "base/util.h"

/* A quantity's mean over the time in which it was measured, and its extremes. Starts zeroed. */
struct gauge_tally {
    double sum, seconds; /* value x time, and time */
    double min, max;
    double last, last_at;
    bool seen;
    bool joined; /* nothing has come between the last sample and now */
};

/* The time since the last sample counts only if it is joined and no longer than `longest_gap`. */
void gauge_tally_sample(struct gauge_tally *gauge, double value, double at, double longest_gap);
void gauge_tally_window(struct gauge_tally *gauge, double mean, double seconds);
double gauge_tally_mean(const struct gauge_tally *gauge); /* once it is `seen` */

/* How far a running total has moved, and over how much time that is known. Starts zeroed. */
struct counter_tally {
    double change, seconds;
    double last, last_at;
    bool joined; /* the counter is not known to have been reset since `last` */
};

/*
 * A counter that has gone back, or ahead by more than `fastest` a second, was reset, and the time
 * since the last sample does not count. Returns whether it counted.
 */
bool counter_tally_sample(struct counter_tally *counter, double value, double at, double fastest);

/* Energy is the counter's change where that is known, and the integral of power elsewhere. */
struct energy_tally {
    struct counter_tally counter;        /* in joules */
    double power_sum, power_seconds;     /* the power gauge's, at the counter's last sample */
    double overlap_sum, overlap_seconds; /* the part of those that the counter covers too */
};

/* The power gauge must already have had its sample of the same moment. */
void energy_tally_sample(struct energy_tally *energy, const struct gauge_tally *power,
                         double joules, double at);

struct energy_total {
    double joules, counter_seconds, integrated_seconds;
};
struct energy_total energy_tally_total(const struct energy_tally *energy,
                                       const struct gauge_tally *power);
