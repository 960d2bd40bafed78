#include "analysis/time/breakdown.h"

#include "analysis/kernels/overlap.h"
#include "analysis/signals.h"

#include <string.h>

enum {
    /* Python and a framework take tens of microseconds to launch a kernel. */
    LONGEST_LAUNCH_GAP_NS = 500000
};

/* With less of their time explained than this, the kernels' limits are taken from the samples. */
#define EXPLAINED_FROM 0.7

struct time_tally {
    double ns[USE_COUNT];
    struct weighted_mean levels[KERNEL_USES][SIGNAL_COUNT + 1];
    double pending_ns,
        idle_ns; /* time with no kernel that is not yet assigned, and its quiet part */
};

static void add_kernel(struct time_tally *tally, struct kernel_limit limit, double level, double ns)
{
    tally->ns[limit.use] += ns;
    mean_add(&tally->levels[limit.use][limit.signal], level, ns);
}

/* The time without a kernel in a sample at the edge of a long wait belongs to that wait. */
static void add_sample(struct time_tally *tally, const double *values, double ns, bool fine)
{
    double graphics = values[SIGNAL_GRAPHICS],
           busy = isnan(graphics) ? 1 : fmin(fmax(graphics, 0), 1);
    bool copying = values[SIGNAL_COPYING] > 0;

    if (values[SIGNAL_SM] == 0 && !signals_show_kernel(values) && !isnan(graphics))
        busy = 0;
    if (busy > 0) {
        struct kernel_limit limit = limit_of(values, isnan(graphics) ? NAN : busy);
        add_kernel(tally, limit, limit.signal < SIGNAL_COUNT ? values[limit.signal] / busy : NAN,
                   busy * ns);
    }
    ns *= 1 - busy;
    if (!copying && !signals_show_kernel(values)) {
        tally->pending_ns += ns;
        tally->idle_ns += ns;
        return;
    }

    bool waited = !fine || tally->idle_ns >= LONGEST_LAUNCH_GAP_NS;
    tally->ns[waited ? USE_HOST : copying ? USE_COPIES : USE_LAUNCHES] += tally->pending_ns;
    tally->pending_ns = tally->idle_ns = 0;
    *(copying ? &tally->ns[USE_COPIES] : waited ? &tally->ns[USE_HOST] : &tally->pending_ns) += ns;
}

static void read_samples(struct time_breakdown *breakdown, struct time_tally *tally,
                         const struct run_input *input, const struct run_phases *phases,
                         bool traced)
{
    struct weighted_mean means[SIGNAL_COUNT] = {0}, tensor_cycles = {0};
    struct overlap_reader *reader = overlap_new(input, traced);
    double sampled_ns = 0;

    for (const struct sample_overlap *next; (next = overlap_next(reader)) != NULL;) {
        const struct run_sample *sample = &next->sample;
        const double *values = sample->values;
        double ns =
            (double)phases_work_ns(phases, (struct time_span){sample->start_ns, sample->end_ns});
        if (ns == 0)
            continue;
        sampled_ns += ns;
        for (enum signal signal = 0; signal < SIGNAL_COUNT; signal++)
            mean_add(&means[signal], values[signal], ns);
        mean_add(&tensor_cycles, values[SIGNAL_TENSOR] * values[SIGNAL_SM_CLOCK], ns);
        if (traced && next->foreign > 0)
            tally->ns[USE_OTHERS] += next->foreign * ns;
        else
            add_sample(tally, values, ns, input->period_ns <= LONGEST_LAUNCH_GAP_NS);
    }
    tally->ns[tally->idle_ns > 0 ? USE_HOST : USE_LAUNCHES] += tally->pending_ns;
    overlap_free(reader);
    for (enum signal signal = 0; signal < SIGNAL_COUNT; signal++)
        breakdown->means[signal] = mean_of(means[signal]);
    breakdown->tensor_cycles_per_s = mean_of(tensor_cycles);
    breakdown->sampled = sampled_ns / (double)max_i64(phases->total_ns[PHASE_WORK], 1);
}

static double sum(const double *values, size_t count)
{
    double total = 0;

    for (size_t i = 0; i < count; i++)
        total += values[i];
    return total;
}

static void read_launches(struct time_tally *tally, const struct run_input *input,
                          const struct run_phases *phases, const struct kernel_table *table)
{
    int64_t kernels_end_ns = 0, all_end_ns = 0, copy_ns = 0;
    double active_ns = 0, copy_gaps_ns = 0;
    struct run_launch launch;

    for (input->restart(input->context); input->next_launch(input->context, &launch);) {
        const struct kernel_row *row = &table->rows[launch.operation];
        struct time_span gap = {all_end_ns, launch.start_ns};
        if (span_ns(gap) < LONGEST_LAUNCH_GAP_NS)
            *(span_ns(gap) <= copy_ns ? &copy_gaps_ns : &tally->ns[USE_LAUNCHES]) +=
                (double)phases_work_ns(phases, gap);
        active_ns += (double)phases_work_ns(
            phases, (struct time_span){max_i64(all_end_ns, launch.start_ns), launch.end_ns});
        all_end_ns = max_i64(all_end_ns, launch.end_ns);
        copy_ns = row->is_copy ? launch.end_ns - launch.start_ns : 0;
        if (row->is_copy)
            continue;
        struct time_span fresh = {max_i64(kernels_end_ns, launch.start_ns), launch.end_ns};
        add_kernel(tally, row->limit,
                   row->limit.signal < SIGNAL_COUNT ? row->activity[row->limit.signal].value : NAN,
                   (double)phases_work_ns(phases, fresh));
        kernels_end_ns = max_i64(kernels_end_ns, launch.end_ns);
    }
    tally->ns[USE_COPIES] = active_ns - sum(tally->ns, KERNEL_USES) + copy_gaps_ns;
    tally->ns[USE_HOST] = (double)phases->total_ns[PHASE_WORK] - sum(tally->ns, USE_COUNT);
}

/* Adds to the launches' account what only the samples can tell. */
static void combine(struct time_tally *launches, const struct time_tally *samples)
{
    double kernel_ns = sum(launches->ns, KERNEL_USES), sampled_ns = sum(samples->ns, KERNEL_USES);

    if (launches->ns[USE_UNKNOWN] > (1 - EXPLAINED_FROM) * kernel_ns && sampled_ns > 0) {
        for (enum time_use use = 0; use < KERNEL_USES; use++)
            launches->ns[use] = samples->ns[use] * kernel_ns / sampled_ns;
        memcpy(launches->levels, samples->levels, sizeof(launches->levels));
    }
    for (enum time_use use = USE_HOST; use >= USE_LAUNCHES; use--) {
        double theirs_ns =
            fmin(launches->ns[use], samples->ns[USE_OTHERS] - launches->ns[USE_OTHERS]);
        launches->ns[use] -= theirs_ns;
        launches->ns[USE_OTHERS] += theirs_ns;
    }
}

void breakdown_read(struct time_breakdown *breakdown, const struct run_input *input,
                    const struct run_phases *phases, const struct kernel_table *table)
{
    struct time_tally samples = {0}, launches = {0}, *tally = table != NULL ? &launches : &samples;

    *breakdown = (struct time_breakdown){0};
    read_samples(breakdown, &samples, input, phases, table != NULL);
    if (table != NULL) {
        read_launches(&launches, input, phases, table);
        combine(&launches, &samples);
    }
    breakdown->knows_busy = table != NULL || !isnan(breakdown->means[SIGNAL_GRAPHICS]);
    breakdown->knows_copies = table != NULL || !isnan(breakdown->means[SIGNAL_COPYING]);

    double total_ns = sum(tally->ns, USE_COUNT);
    for (enum time_use use = 0; use < USE_COUNT && total_ns > 0; use++)
        breakdown->shares[use] = fmax(tally->ns[use] / total_ns, 0);
    breakdown->busy = sum(breakdown->shares, KERNEL_USES);
    for (enum time_use use = 0; use < KERNEL_USES; use++) {
        const struct weighted_mean *levels = tally->levels[use];
        enum signal most = 0;
        for (enum signal signal = 0; signal < SIGNAL_COUNT; signal++)
            most = levels[signal].weight > levels[most].weight ? signal : most;
        breakdown->limited_by[use] = most;
        breakdown->levels[use] = mean_of(levels[most]) > 1 ? 1 : mean_of(levels[most]);
    }
}
