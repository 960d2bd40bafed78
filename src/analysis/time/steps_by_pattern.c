/*
 * Without kernel names, the activity's autocorrelation gives the step's usual length. One step then
 * serves as a pattern, and each place that resembles it is a mark.
 */
#include "analysis/time/steps.h"

#include <complex.h>

enum {
    MOST_CORRELATED = 1 << 18, /* bins */
    SHORTEST_PERIOD = 4,       /* bins */
    LONGEST_PATTERN = 512,     /* points; a longer step is looked at more coarsely */
    MOST_COMPARISONS = 1 << 27,
    PATTERNS_TRIED = 15,
    SMOOTHED_PARTS = 24, /* of a step */
};

#define LEAST_VARIANCE 1e-3
#define LEAST_CORRELATION 0.5

/* Two mixtures of the signals, so that unlike kernels seldom look alike. */
struct curve {
    double complex *points;
    size_t count;
};

static struct curve curve_of(const struct activity_track *track, size_t first, size_t bins,
                             size_t bins_a_point)
{
    struct curve curve = {.count = bins / bins_a_point};

    curve.points = xcalloc(curve.count + 1, sizeof(*curve.points));
    for (size_t i = 0; i < curve.count * bins_a_point; i++) {
        const struct track_bin *bin = &track->bins[first + i];
        curve.points[i / bins_a_point] +=
            (bin->kernel + bin->tensor + (bin->dram + bin->copy) * I) /
            ((double)track->bin_ns * (double)bins_a_point);
    }
    return curve;
}

static double squared(double complex value)
{
    return creal(value) * creal(value) + cimag(value) * cimag(value);
}

static double complex mean_point(const double complex *points, size_t count)
{
    double complex sum = 0;

    for (size_t i = 0; i < count; i++)
        sum += points[i];
    return sum / (double)count;
}

/* The discrete Fourier transform, in place. `count` is a power of two. */
static void transform(double complex *values, size_t count)
{
    for (size_t i = 1, reversed = 0; i < count; i++) {
        size_t bit = count / 2;
        for (; reversed & bit; bit /= 2)
            reversed ^= bit;
        reversed |= bit;
        if (i < reversed) {
            double complex held = values[i];
            values[i] = values[reversed];
            values[reversed] = held;
        }
    }
    for (size_t half = 1; half < count; half *= 2) {
        double complex turn = cexp(-I * M_PI / (double)half);
        for (double complex *block = values; block < values + count; block += 2 * half) {
            double complex factor = 1;
            for (size_t i = 0; i < half; i++, factor *= turn) {
                double complex odd = factor * block[half + i];
                block[half + i] = block[i] - odd;
                block[i] += odd;
            }
        }
    }
}

/* The first of the high peaks after the curve has ceased to resemble itself, or 0. */
static size_t first_peak(const double complex *correlation, size_t lags)
{
    size_t from = 1, best = 0;
    double highest = 0;

    while (from < lags && creal(correlation[from]) > 0)
        from++;
    for (size_t lag = from; lag < lags; lag++)
        highest = fmax(highest, creal(correlation[lag]));
    if (highest < LEAST_CORRELATION * creal(correlation[0]))
        return 0;
    for (size_t lag = from; lag < lags && (best == 0 || lag < best + best / 4); lag++) {
        if (creal(correlation[lag]) >= (best == 0 ? 0.85 * highest : creal(correlation[best])))
            best = lag;
    }
    return best;
}

/* In points, or 0. */
static size_t find_period(struct curve curve)
{
    double complex mean = mean_point(curve.points, curve.count);
    size_t size = 1, period = 0;
    double variance = 0;

    while (size < curve.count + curve.count / FEWEST_STEPS)
        size *= 2;

    double complex *values = xcalloc(size, sizeof(*values));
    for (size_t i = 0; i < curve.count; i++) {
        values[i] = curve.points[i] - mean;
        variance += squared(values[i]) / (double)curve.count;
    }
    if (variance >= LEAST_VARIANCE) {
        transform(values, size);
        for (size_t i = 0; i < size; i++)
            values[i] = squared(values[i]);
        transform(values, size);
        period = first_peak(values, curve.count / FEWEST_STEPS);
    }
    free(values);
    return period;
}

/* It stops early, once the result is past `enough`. */
static double distance(const double complex *a, const double complex *b, size_t count,
                       double enough)
{
    double sum = 0;

    for (size_t i = 0; i < count && sum <= enough; i++)
        sum += squared(a[i] - b[i]);
    return sum;
}

static double variation(const double complex *points, size_t count)
{
    double complex mean = mean_point(points, count);
    double sum = 0;

    for (size_t i = 0; i < count; i++)
        sum += squared(points[i] - mean);
    return sum;
}

/* Of some steps from all over the curve, the one that its successor repeats best; or NULL. */
static const double complex *choose_pattern(struct curve curve, size_t period)
{
    const double complex *best = NULL;
    double least = INFINITY;

    for (size_t i = 0; i < PATTERNS_TRIED; i++) {
        const double complex *at = curve.points + (curve.count - 2 * period) * i / PATTERNS_TRIED;
        double unlikeness = distance(at, at + period, period, INFINITY) / variation(at, period);
        if (unlikeness < least) {
            least = unlikeness;
            best = at;
        }
    }
    return best;
}

/* A moving mean, so that a step whose kernels are a little early or late still matches. */
static void smooth(struct curve curve, size_t width)
{
    for (size_t i = 0; i < curve.count; i++)
        curve.points[i] =
            mean_point(curve.points + i, width < curve.count - i ? width : curve.count - i);
}

static void mark_matches(struct step_marks *marks, struct curve curve, size_t period,
                         int64_t start_ns, int64_t point_ns)
{
    const double complex *pattern = choose_pattern(curve, period);

    if (pattern == NULL)
        return;

    /* A match resembles the pattern more than a flat line does. */
    const double threshold = 0.8 * variation(pattern, period);
    double least = threshold;
    size_t best = 0;
    for (size_t at = 0; at + period <= curve.count; at++) {
        if (least < threshold && at - best > period * 3 / 4) {
            steps_mark(marks, start_ns + (int64_t)best * point_ns);
            least = threshold;
        }
        double unlikeness = distance(pattern, curve.points + at, period, least);
        if (unlikeness < least) {
            least = unlikeness;
            best = at;
        }
    }
    if (least < threshold)
        steps_mark(marks, start_ns + (int64_t)best * point_ns);
}

/* In bins, from the middle of the work with its stalls cut out; or 0. */
static size_t period_without(const struct activity_track *track, const struct run_phases *phases,
                             double stall_ns)
{
    size_t first = (size_t)(phases->main.start_ns / track->bin_ns);
    size_t bins = (size_t)(span_ns(phases->main) / track->bin_ns);
    size_t correlated = bins < MOST_CORRELATED ? bins : MOST_CORRELATED, kept = 0, pause = 0;

    first += (bins - correlated) / 2;

    struct curve curve = curve_of(track, first, correlated, 1);
    for (size_t i = 0; i < correlated; i++) {
        int64_t time_ns = (int64_t)(first + i) * track->bin_ns;
        const struct run_pause *pauses = phases->pauses.items;
        while (pause < phases->pauses.count &&
               (pauses[pause].span.end_ns <= time_ns || pauses[pause].idle_ns <= stall_ns))
            pause++;
        if (pause == phases->pauses.count || time_ns < pauses[pause].span.start_ns)
            curve.points[kept++] = curve.points[i];
    }
    curve.count = kept;

    size_t period = kept < (size_t)FEWEST_STEPS * SHORTEST_PERIOD ? 0 : find_period(curve);
    free(curve.points);
    return period < SHORTEST_PERIOD ? 0 : period;
}

void steps_mark_by_pattern(struct step_marks *marks, const struct activity_track *track,
                           const struct run_phases *phases, double stall_ns)
{
    size_t first = (size_t)(phases->main.start_ns / track->bin_ns);
    size_t bins = (size_t)(span_ns(phases->main) / track->bin_ns);
    size_t period = period_without(track, phases, stall_ns), coarse = 1;

    if (period == 0 && phases->pauses.count > 0)
        period = period_without(track, phases, INFINITY);
    if (period == 0)
        return;
    while (period / coarse > LONGEST_PATTERN ||
           (bins / coarse) * (period / coarse) > MOST_COMPARISONS)
        coarse++;

    struct curve curve = curve_of(track, first, bins, coarse);
    smooth(curve, 1 + period / coarse / SMOOTHED_PARTS);
    mark_matches(marks, curve, period / coarse, (int64_t)first * track->bin_ns,
                 (int64_t)coarse * track->bin_ns);
    free(curve.points);
}
