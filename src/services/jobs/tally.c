#include "services/jobs/tally.h"

#include <math.h>

#define IMPOSSIBLE_WATTS 10000.0
#define COUNTER_LAG_SECONDS 1.0

static void note_extremes(struct gauge_tally *gauge, double value)
{
    gauge->min = gauge->seen ? fmin(gauge->min, value) : value;
    gauge->max = gauge->seen ? fmax(gauge->max, value) : value;
    gauge->last = value;
    gauge->seen = true;
}

void gauge_tally_sample(struct gauge_tally *gauge, double value, double at, double longest_gap)
{
    double gap = at - gauge->last_at;

    if (gauge->joined && gap > 0 && gap <= longest_gap) {
        gauge->sum += (gauge->last + value) / 2 * gap;
        gauge->seconds += gap;
    }
    note_extremes(gauge, value);
    gauge->last_at = at;
    gauge->joined = true;
}

void gauge_tally_window(struct gauge_tally *gauge, double mean, double seconds)
{
    gauge->sum += mean * seconds;
    gauge->seconds += seconds;
    note_extremes(gauge, mean);
}

double gauge_tally_mean(const struct gauge_tally *gauge)
{
    double mean = gauge->seconds > 0 ? gauge->sum / gauge->seconds : gauge->last;

    return fmin(fmax(mean, gauge->min), gauge->max); /* rounding could put it outside */
}

bool counter_tally_sample(struct counter_tally *counter, double value, double at, double fastest)
{
    double step = value - counter->last, gap = at - counter->last_at;
    bool counts =
        counter->joined && gap >= 0 && step >= 0 && step <= fastest * (gap + COUNTER_LAG_SECONDS);

    if (counts) {
        counter->change += step;
        counter->seconds += gap;
    }
    counter->last = value;
    counter->last_at = at;
    counter->joined = true;
    return counts;
}

void energy_tally_sample(struct energy_tally *energy, const struct gauge_tally *power,
                         double joules, double at)
{
    if (counter_tally_sample(&energy->counter, joules, at, IMPOSSIBLE_WATTS)) {
        energy->overlap_sum += power->sum - energy->power_sum;
        energy->overlap_seconds += power->seconds - energy->power_seconds;
    }
    energy->power_sum = power->sum;
    energy->power_seconds = power->seconds;
}

struct energy_total energy_tally_total(const struct energy_tally *energy,
                                       const struct gauge_tally *power)
{
    return (struct energy_total){
        .joules = energy->counter.change + fmax(power->sum - energy->overlap_sum, 0),
        .counter_seconds = energy->counter.seconds,
        .integrated_seconds = fmax(power->seconds - energy->overlap_seconds, 0)};
}
