#include "analysis/analysis.h"

#include "analysis/verdict/verdict.h"

/* The work's FLOP/s are in the mixture of formats that its kernels have. */
static void find_throughput(struct run_analysis *analysis, const struct run_input *input)
{
    const struct time_breakdown *breakdown = &analysis->breakdown;
    double tensor = breakdown->means[SIGNAL_TENSOR], dram = breakdown->means[SIGNAL_DRAM];
    double clock_hz =
        tensor > 0 ? breakdown->tensor_cycles_per_s / tensor : breakdown->means[SIGNAL_SM_CLOCK];
    double weights[FORMAT_COUNT] = {0}, total = 0, peak = 0;
    enum tensor_format most = FORMAT_UNKNOWN;
    const char *why_not = NULL;

    FOR_EACH(row, analysis->table.kernels) {
        const struct estimate *activity = &(*row)->activity[SIGNAL_TENSOR];
        /* Ordinary kernels show a trace of tensor activity too. */
        double weight = activity->value >= 0.05 ? activity->value * (*row)->total_ns : 0;
        weights[(*row)->throughput.format] += weight;
        total += weight;
    }
    if (total == 0)
        total = weights[FORMAT_UNKNOWN] = 1;
    for (enum tensor_format format = 0; format < FORMAT_COUNT; format++) {
        struct throughput part = throughput_of(input, format, tensor, clock_hz, dram);
        if (weights[format] == 0)
            continue;
        peak += part.peak_flops_per_s * weights[format] / total;
        why_not = why_not != NULL ? why_not : part.why_no_flops;
        most = weights[format] > weights[most] ? format : most;
    }
    analysis->throughput = throughput_of(input, most, tensor, clock_hz, dram);
    analysis->throughput.peak_flops_per_s = peak;
    analysis->throughput.flops_per_s = tensor * peak;
    analysis->throughput.why_no_flops = why_not;
    if (why_not == NULL && weights[FORMAT_UNKNOWN] == total)
        analysis->assumption = "assuming 16-bit numbers";
    else if (why_not == NULL && weights[FORMAT_UNKNOWN] >= 0.005 * total)
        analysis->assumption =
            arena_printf(&analysis->arena, "assuming 16-bit numbers for %.0f%% of it",
                         100 * weights[FORMAT_UNKNOWN] / total);
}

struct run_analysis *analysis_new(const struct run_input *input)
{
    struct run_analysis *analysis = xcalloc(1, sizeof(*analysis));
    struct kernel_table *table = &analysis->table;
    struct activity_track track;

    analysis->input = input;
    kernel_table_read(table, input, &analysis->arena);
    analysis->traced =
        !input->misses_launches &&
        (table->total_ns > 0 || (table->copies.count > 0 && table->copies.items[0]->total_ns > 0));
    track_read(&track, input, analysis->traced);
    phases_trim(&analysis->phases, &track, input, &analysis->arena);
    steps_find(&analysis->steps, input, analysis->traced, &track, &analysis->phases);
    track_free(&track);
    phases_divide(&analysis->phases, input, analysis->steps.count, &analysis->arena);
    breakdown_read(&analysis->breakdown, input, &analysis->phases, analysis->traced ? table : NULL);
    find_throughput(analysis, input);
    verdict_reach(analysis);
    findings_gather(analysis);
    return analysis;
}

void analysis_free(struct run_analysis *analysis)
{
    if (analysis == NULL)
        return;
    arena_free(&analysis->arena);
    free(analysis);
}
