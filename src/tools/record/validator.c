#include "tools/record/validator.h"

#include "base/clock.h"
#include "model/fields/range.h"
#include "sources/nvidia/sampler/liveness.h"

#include <string.h>

/* Counters in different clock domains, and coarse ones, overshoot in a short sample. */
#define OVERSHOOT 0.25
#define SILENCE_NS (500 * MS)
#define END_TOLERANCE_NS (25 * MS)
#define FUTURE_NS SECOND
#define CLOCK_TOLERANCE_NS (5 * MS)

enum {
    MOST_MERGED = 4,     /* a sample longer than this many has lost track of its counters */
    DRIFT_DIVISOR = 1000 /* no two working clocks part faster than 1 in this */
};

struct candidate {
    int64_t start_ns, end_ns;
    const char *cause; /* of the gap before it, if one is known */
    double values[CAPTURE_MAX_METRICS];
};

static size_t candidate_size(const struct validator *validator)
{
    return offsetof(struct candidate, values) + validator->selection->column_count * sizeof(double);
}

static void deliver_gap(struct validator *validator, int64_t until_ns, const char *cause)
{
    struct capture_entry gap = {.start_ns = validator->delivered_ns,
                                .end_ns = min_i64(until_ns, validator->end_ns),
                                .gap = cause ? cause : GAP_HOLE};

    if (gap.end_ns - gap.start_ns <= validator->shortest_ns / 2)
        return;
    validator->deliver(validator->context, &gap);
    validator->delivered_ns = gap.end_ns;
}

static void deliver_sample(struct validator *validator, const struct candidate *sample)
{
    deliver_gap(validator, sample->start_ns, sample->cause);
    if (sample->start_ns >= validator->end_ns)
        return;
    validator->deliver(validator->context, &(struct capture_entry){.start_ns = sample->start_ns,
                                                                   .end_ns = sample->end_ns,
                                                                   .values = sample->values});
    validator->delivered_ns = sample->end_ns;
}

static void release_flat(struct validator *validator)
{
    struct candidate sample;

    for (size_t at = 0; at < validator->flat.length; at += candidate_size(validator)) {
        memcpy(&sample, validator->flat.data + at, candidate_size(validator));
        deliver_sample(validator, &sample);
    }
    buffer_clear(&validator->flat);
}

static int64_t flat_for_ns(const struct validator *validator)
{
    return validator->flat.length > 0 ? validator->accepted_ns - validator->flat_since_ns : 0;
}

/* False if the held samples were frozen. */
static bool settle_flat(struct validator *validator, bool is_last)
{
    enum verdict verdict =
        liveness_judge_run(flat_for_ns(validator), validator->utilisation, is_last);
    struct candidate first;

    if (verdict == VERDICT_BELIEVE)
        release_flat(validator);
    if (verdict != VERDICT_STALLED)
        return true;
    memcpy(&first, validator->flat.data, candidate_size(validator));
    deliver_gap(validator, first.start_ns, first.cause);
    buffer_clear(&validator->flat);
    validator->cause = GAP_FROZEN;
    return false;
}

static void open_gap(struct validator *validator, const char *cause)
{
    if (validator->cause == NULL)
        validator->cause = cause;
}

void validator_begin(struct validator *validator, int64_t now_ns, int64_t duration_ns)
{
    validator->begin_ns = validator->delivered_ns = now_ns;
    validator->end_ns = duration_ns == NEVER ? NEVER : now_ns + duration_ns;
}

void validator_begin_session(struct validator *validator, int64_t now_ns)
{
    validator->anchored = validator->skip_next = false;
    validator->accepted_ns = max_i64(validator->accepted_ns, now_ns - validator->drift_ns);
    validator->reached_ns = now_ns - validator->drift_ns;
    validator->silence = silence_begin(validator->longest_ns, SILENCE_NS, now_ns);
}

/* False if a value cannot be true. */
static bool evaluate(const struct selection *selection, const double *counters, double seconds,
                     double *values)
{
    for (size_t i = 0; i < selection->column_count; i++) {
        const struct recorded_column *column = &selection->columns[i];
        double value = 0;
        for (size_t term = 0; term < column->term_count; term++)
            value += column->terms[term].weight * counters[column->terms[term].counter];
        values[i] = column->per_second ? value / seconds : value;
        if (column->peak != 0 && !value_fit(&values[i], column->peak, OVERSHOOT * column->peak))
            return false;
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
static const char *examine(const struct validator *validator, const struct sample *sample,
                           const double *counters, int64_t now_ns, struct candidate *out)
{
    uint64_t length_ns = sample->end_ns - sample->start_ns;

    out->end_ns = (int64_t)(sample->end_ns + validator->offset_ns);
    if (sample_freeze(sample, counters[0], out->end_ns, validator->accepted_ns) != NULL)
        return GAP_FROZEN;
    if (length_ns > (uint64_t)(MOST_MERGED * validator->longest_ns))
        return GAP_HOLE;
    if (out->end_ns > now_ns - validator->drift_ns + FUTURE_NS ||
        !evaluate(validator->selection, counters, to_seconds((int64_t)length_ns), out->values))
        return GAP_IMPOSSIBLE;
    out->start_ns = max_i64(out->end_ns - (int64_t)length_ns, validator->accepted_ns);
    return NULL;
}

/* Time stamps are as a rule nanoseconds since 1970, like those of kernels, and are then kept. */
static void anchor(struct validator *validator, const struct sample *first, int64_t now_ns)
{
    int64_t start_ns = (int64_t)(first->start_ns - (uint64_t)validator->started_ns);

    validator->anchored = true;
    if (start_ns < max_i64(0, validator->asked_ns - CLOCK_TOLERANCE_NS) ||
        start_ns > now_ns + CLOCK_TOLERANCE_NS) {
        validator->offset_ns = (uint64_t)validator->accepted_ns - first->start_ns;
        validator->used_host_clock = true;
        return;
    }
    validator->offset_ns = -(uint64_t)validator->started_ns;
    if (validator->delivered_ns == validator->begin_ns && validator->cause == NULL)
        validator_begin(validator, start_ns,
                        validator->end_ns == NEVER ? NEVER
                                                   : validator->end_ns - validator->begin_ns);
    validator->accepted_ns = max_i64(start_ns, validator->delivered_ns);
}

void validator_sample(struct validator *validator, const struct sample *sample,
                      const double *counters, int64_t now_ns)
{
    struct candidate candidate;

    if (!validator->anchored)
        anchor(validator, sample, now_ns);

    const char *fault = validator->skip_next
                            ? GAP_IMAGE_FULL
                            : examine(validator, sample, counters, now_ns, &candidate);
    validator->skip_next = false;
    if (fault != NULL) {
        open_gap(validator, fault);
        return;
    }
    candidate.cause = validator->cause;
    validator->cause = NULL;
    validator->accepted_ns = candidate.end_ns;
    if (!is_flat(validator->selection, counters)) {
        release_flat(validator);
        deliver_sample(validator, &candidate);
        return;
    }
    if (validator->flat.length == 0)
        validator->flat_since_ns = candidate.start_ns;
    buffer_append(&validator->flat, &candidate, candidate_size(validator));
}

bool validator_end_batch(struct validator *validator, int64_t now_ns, bool image_full,
                         double utilisation)
{
    int64_t most_drift_ns = (now_ns - validator->silence.decoded_ns) / DRIFT_DIVISOR;
    int64_t lag_ns = now_ns - validator->drift_ns - validator->accepted_ns;
    /* Holes count as covered. Samples from after `now_ns` count for the next batch. */
    int64_t reached_ns = validator->accepted_ns + min_i64(lag_ns, 0);
    bool is_silent = silence_note_batch(&validator->silence, reached_ns - validator->reached_ns,
                                        image_full, now_ns);

    validator->reached_ns = reached_ns;
    validator->utilisation = utilisation;
    if (!settle_flat(validator, false))
        return false;
    if (image_full) {
        open_gap(validator, GAP_IMAGE_FULL);
        validator->skip_next = true; /* part of it may have gone with the lost records */
        return true;
    }
    if (is_silent) {
        open_gap(validator, GAP_SILENCE);
        return false;
    }
    validator->drift_ns += max_i64(-most_drift_ns, min_i64(lag_ns, most_drift_ns));
    return true;
}

bool validator_wants_utilisation(const struct validator *validator)
{
    return liveness_run_wants_utilisation(flat_for_ns(validator));
}

void validator_interrupt(struct validator *validator, const char *cause)
{
    settle_flat(validator, true);
    open_gap(validator, cause);
}

void validator_finish(struct validator *validator, int64_t now_ns)
{
    int64_t end_ns = min_i64(now_ns - validator->drift_ns, validator->end_ns);

    settle_flat(validator, true);
    if (end_ns - validator->delivered_ns > END_TOLERANCE_NS + 2 * validator->longest_ns)
        open_gap(validator, GAP_SILENCE);
    if (validator->cause != NULL)
        deliver_gap(validator, end_ns, validator->cause);
    buffer_free(&validator->flat);
}
