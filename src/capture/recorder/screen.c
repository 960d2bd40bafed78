#include "capture/recorder/screen.h"

#include "base/clock.h"

#include <math.h>
#include <string.h>

/* Counters in different clock domains, and coarse ones, overshoot in a short sample. */
#define OVERSHOOT 0.25
#define SILENCE_NS (500 * MS)
#define END_TOLERANCE_NS (25 * MS)
#define FUTURE_NS SECOND
#define BUSY_PERCENT 50
/* Utilisation lags by up to a second. When no more samples will come, less must do. */
#define FLAT_PROOF_NS (1500 * MS)
#define FLAT_DOUBT_NS (500 * MS)

enum {
    MOST_MERGED = 4,     /* a sample longer than this many has lost track of its counters */
    DRIFT_DIVISOR = 1000 /* no two working clocks part faster than 1 in this */
};

struct candidate {
    int64_t start_ns, end_ns;
    const char *cause; /* of the gap before it, if one is known */
    double values[CAPTURE_MAX_METRICS];
};

static size_t candidate_size(const struct screen *screen)
{
    return offsetof(struct candidate, values) + screen->selection->column_count * sizeof(double);
}

static void deliver_gap(struct screen *screen, int64_t until_ns, const char *cause)
{
    struct capture_entry gap = {.start_ns = screen->delivered_ns,
                                .end_ns = min_i64(until_ns, screen->duration_ns),
                                .gap = cause ? cause : GAP_HOLE};

    if (gap.end_ns - gap.start_ns <= screen->shortest_ns / 2)
        return;
    screen->deliver(screen->context, &gap);
    screen->delivered_ns = gap.end_ns;
}

static void deliver_sample(struct screen *screen, const struct candidate *sample)
{
    deliver_gap(screen, sample->start_ns, sample->cause);
    if (sample->start_ns >= screen->duration_ns)
        return;
    screen->deliver(screen->context, &(struct capture_entry){.start_ns = sample->start_ns,
                                                             .end_ns = sample->end_ns,
                                                             .values = sample->values});
    screen->delivered_ns = sample->end_ns;
}

static void release_flat(struct screen *screen)
{
    struct candidate sample;

    for (size_t at = 0; at < screen->flat.length; at += candidate_size(screen)) {
        memcpy(&sample, screen->flat.data + at, candidate_size(screen));
        deliver_sample(screen, &sample);
    }
    buffer_clear(&screen->flat);
}

static int64_t flat_for_ns(const struct screen *screen)
{
    return screen->flat.length > 0 ? screen->accepted_ns - screen->flat_since_ns : 0;
}

/* Returns whether the held samples were true. */
static bool settle_flat(struct screen *screen)
{
    struct candidate first;

    if (flat_for_ns(screen) < FLAT_DOUBT_NS || screen->utilisation < BUSY_PERCENT) {
        release_flat(screen);
        return true;
    }
    memcpy(&first, screen->flat.data, candidate_size(screen));
    deliver_gap(screen, first.start_ns, first.cause);
    buffer_clear(&screen->flat);
    screen->cause = GAP_FROZEN;
    return false;
}

static void open_gap(struct screen *screen, const char *cause)
{
    if (screen->cause == NULL)
        screen->cause = cause;
}

void screen_begin_session(struct screen *screen, int64_t now_ns)
{
    screen->anchored = screen->skip_next = false;
    screen->accepted_ns = max_i64(screen->accepted_ns, now_ns - screen->drift_ns);
    screen->last_batch_ns = now_ns;
}

/* False if a value cannot be true. */
static bool evaluate(const struct selection *selection, const double *counters, double seconds,
                     double *values)
{
    for (size_t i = 0; i < selection->column_count; i++) {
        const struct column *column = &selection->columns[i];
        double value = 0;
        for (size_t term = 0; term < column->term_count; term++)
            value += column->terms[term].weight * counters[column->terms[term].counter];
        values[i] = column->per_second ? value / seconds : value;
        if (column->peak == 0)
            continue;
        double share = values[i] / column->peak;
        if (!(share >= -OVERSHOOT && share <= 1 + OVERSHOOT))
            return false;
        values[i] = fmin(fmax(values[i], 0), column->peak);
    }
    return true;
}

static bool is_flat(const struct selection *selection, const double *counters)
{
    for (size_t i = 0; i < selection->counter_count; i++) {
        if ((selection->witnesses >> i & 1) && counters[i] != 0)
            return false;
    }
    return selection->witnesses != 0;
}

/* Why the sample cannot be used, or NULL. */
static const char *examine(const struct screen *screen, const struct sample *sample,
                           const double *counters, int64_t now_ns, struct candidate *out)
{
    uint64_t length_ns = sample->end_ns - sample->start_ns;

    out->end_ns = (int64_t)(sample->end_ns + screen->offset_ns);
    if (sample->end_ns <= sample->start_ns || out->end_ns <= screen->accepted_ns ||
        !(counters[0] > 0))
        return GAP_FROZEN;
    if (length_ns > (uint64_t)(MOST_MERGED * screen->longest_ns))
        return GAP_HOLE;
    if (out->end_ns > now_ns - screen->drift_ns + FUTURE_NS ||
        !evaluate(screen->selection, counters, to_seconds((int64_t)length_ns), out->values))
        return GAP_IMPOSSIBLE;
    out->start_ns = max_i64(out->end_ns - (int64_t)length_ns, screen->accepted_ns);
    return NULL;
}

void screen_sample(struct screen *screen, const struct sample *sample, const double *counters,
                   int64_t now_ns)
{
    struct candidate candidate;

    if (!screen->anchored)
        screen->offset_ns = (uint64_t)screen->accepted_ns - sample->start_ns;
    screen->anchored = true;

    const char *fault =
        screen->skip_next ? GAP_IMAGE_FULL : examine(screen, sample, counters, now_ns, &candidate);
    screen->skip_next = false;
    if (fault != NULL) {
        open_gap(screen, fault);
        return;
    }
    candidate.cause = screen->cause;
    screen->cause = NULL;
    screen->accepted_ns = candidate.end_ns;
    if (!is_flat(screen->selection, counters)) {
        release_flat(screen);
        deliver_sample(screen, &candidate);
        return;
    }
    if (screen->flat.length == 0)
        screen->flat_since_ns = candidate.start_ns;
    buffer_append(&screen->flat, &candidate, candidate_size(screen));
}

bool screen_end_batch(struct screen *screen, int64_t now_ns, bool image_full, double utilisation)
{
    int64_t most_drift_ns = (now_ns - screen->last_batch_ns) / DRIFT_DIVISOR;
    int64_t lag_ns = now_ns - screen->drift_ns - screen->accepted_ns;

    screen->last_batch_ns = now_ns;
    screen->utilisation = utilisation;
    if (flat_for_ns(screen) >= FLAT_PROOF_NS && utilisation >= 0 && !settle_flat(screen))
        return false;
    if (flat_for_ns(screen) >= 2 * FLAT_PROOF_NS) /* there is no second opinion to be had */
        release_flat(screen);
    if (image_full) {
        open_gap(screen, GAP_IMAGE_FULL);
        screen->skip_next = true; /* part of it may have gone with the lost records */
        return true;
    }
    if (lag_ns > SILENCE_NS + 2 * screen->longest_ns) {
        open_gap(screen, GAP_SILENCE);
        return false;
    }
    screen->drift_ns += max_i64(-most_drift_ns, min_i64(lag_ns, most_drift_ns));
    return true;
}

bool screen_wants_utilisation(const struct screen *screen)
{
    return flat_for_ns(screen) >= FLAT_DOUBT_NS / 2;
}

void screen_interrupt(struct screen *screen, const char *cause)
{
    settle_flat(screen);
    open_gap(screen, cause);
}

void screen_finish(struct screen *screen, int64_t now_ns)
{
    int64_t end_ns = min_i64(now_ns - screen->drift_ns, screen->duration_ns);

    settle_flat(screen);
    if (end_ns - screen->delivered_ns > END_TOLERANCE_NS + 2 * screen->longest_ns)
        open_gap(screen, GAP_SILENCE);
    if (screen->cause != NULL)
        deliver_gap(screen, end_ns, screen->cause);
    buffer_free(&screen->flat);
}
