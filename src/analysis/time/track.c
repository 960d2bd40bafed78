#include "analysis/time/track.h"

#include "analysis/signals.h"

#include <string.h>

enum {
    MOST_BINS = 1 << 20,
    WIDEST_TRACED_BIN_NS = 100000,
};

static void add_share(struct track_bin *to, const struct track_bin *from, float share)
{
    to->known += from->known * share;
    to->kernel += from->kernel * share;
    to->copy += from->copy * share;
    to->tensor += from->tensor * share;
    to->dram += from->dram * share;
}

static void widen(struct activity_track *track)
{
    for (size_t i = 0; i < track->count; i++) {
        struct track_bin bin = track->bins[i];
        track->bins[i] = (struct track_bin){0};
        add_share(&track->bins[i / 2], &bin, 1);
    }
    track->count = (track->count + 1) / 2;
    track->bin_ns *= 2;
}

static void reach(struct activity_track *track, struct time_span span)
{
    if (track->count == 0 || span.start_ns < track->whole.start_ns)
        track->whole.start_ns = span.start_ns;
    track->whole.end_ns = max_i64(track->whole.end_ns, span.end_ns);
    if (span.end_ns <= (int64_t)track->count * track->bin_ns)
        return;
    while (span.end_ns > MOST_BINS * track->bin_ns)
        widen(track);
    track->count = (size_t)((span.end_ns - 1) / track->bin_ns) + 1;
    if (track->count > track->capacity) {
        size_t capacity = (size_t)min_i64(2 * (int64_t)track->count, MOST_BINS);
        track->bins = xrealloc(track->bins, capacity, sizeof(*track->bins));
        memset(track->bins + track->capacity, 0,
               (capacity - track->capacity) * sizeof(*track->bins));
        track->capacity = capacity;
    }
}

/* `levels` is what each nanosecond of the span adds. */
static void spread(struct activity_track *track, struct time_span span, struct track_bin levels)
{
    if (span_ns(span) <= 0)
        return;
    reach(track, span);
    for (int64_t at = span.start_ns / track->bin_ns; span_ns(span) > 0; at++) {
        int64_t end_ns = min_i64(span.end_ns, (at + 1) * track->bin_ns);
        add_share(&track->bins[at], &levels, (float)(end_ns - span.start_ns));
        span.start_ns = end_ns;
    }
}

static float level(double value)
{
    return value > 1 ? 1 : value > 0 ? (float)value : 0;
}

static void read_samples(struct activity_track *track, const struct run_input *input)
{
    for (struct run_sample sample; input->next_sample(input->context, &sample);) {
        const double *values = sample.values;
        double busy = values[isnan(values[SIGNAL_GRAPHICS]) ? SIGNAL_SM : SIGNAL_GRAPHICS];
        struct track_bin levels = {.known = isnan(busy) ? 0.0f : 1.0f,
                                   .kernel = signals_show_kernel(values) ? level(busy) : 0,
                                   .copy = level(values[SIGNAL_COPYING]),
                                   .tensor = level(values[SIGNAL_TENSOR]),
                                   .dram = level(values[SIGNAL_DRAM])};
        spread(track, (struct time_span){sample.start_ns, sample.end_ns}, levels);
    }
}

static void read_launches(struct activity_track *track, const struct run_input *input)
{
    int64_t done_ns[2] = {0}; /* of kernels and of copies: overlapping ones count once */

    for (struct run_launch launch; input->next_launch(input->context, &launch);) {
        bool copy = input->operations[launch.operation].is_copy;
        spread(track, (struct time_span){max_i64(launch.start_ns, done_ns[copy]), launch.end_ns},
               (struct track_bin){.kernel = copy ? 0 : 1, .copy = copy ? 1 : 0});
        done_ns[copy] = max_i64(done_ns[copy], launch.end_ns);
    }
}

void track_read(struct activity_track *track, const struct run_input *input, bool traced)
{
    *track = (struct activity_track){.bin_ns = max_i64(input->period_ns, 1)};
    if (traced)
        track->bin_ns = min_i64(track->bin_ns, WIDEST_TRACED_BIN_NS);
    input->restart(input->context);
    if (span_ns(input->recorded) > 0)
        reach(track, input->recorded);
    if (!traced) {
        read_samples(track, input);
        return;
    }
    read_launches(track, input);
    if (input->has_start)
        track->whole.start_ns = 0;
    spread(track, track->whole, (struct track_bin){.known = 1});
}

void track_free(struct activity_track *track)
{
    free(track->bins);
}
