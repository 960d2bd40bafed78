#include "analysis/verdict/verdict.h"

#include "base/clock.h"

#include <string.h>

#define LEAST_GAIN 0.05
#define LEAST_STARTUP 0.25

static const struct {
    const char *evidence, *advice;
} remedies[USE_COUNT] = {
    [USE_TENSOR] =
        {"went to kernels bound by the tensor pipes",
         "Try a narrower number format, or larger matrices with sides in multiples of 64."},
    [USE_MEMORY] = {"went to kernels bound by memory",
                    "Move fewer bytes: fuse kernels (torch.compile), and avoid casts and copies."},
    [USE_ARITHMETIC] = {"went to kernels bound by ordinary arithmetic",
                        "Move the work to the tensor cores: allow TF32, or use 16-bit numbers."},
    [USE_PARALLELISM] =
        {"went to kernels that left most SMs idle",
         "Use larger batches or more blocks, or run kernels side by side in streams."},
    [USE_SHORT] = {"went to kernels of under 5 microseconds",
                   "Fuse them (torch.compile), or use larger batches."},
    [USE_COMMUNICATION] = {"went to NCCL kernels",
                           "Overlap communication with computing, and look for a slow rank."},
    [USE_NO_LIMIT] = {"went to kernels that neared no peak",
                      "Fuse them, or look for latency and poor access patterns with --exact."},
    [USE_COPIES] = {"went to copies, with no kernel running",
                    "Copy from pinned memory in another stream, or keep the data on the GPU."},
    [USE_LAUNCHES] = {"went to short gaps between launches",
                      "Launch less often: use CUDA graphs, fused kernels or larger batches."},
    [USE_HOST] = {"went to waiting on the host",
                  "Load data ahead with more workers, and avoid waiting for results in each step."},
    [USE_OTHERS] = {"went to other processes",
                    "Run on a GPU of your own. Kernels' times and figures may include their work."},
};

static const struct kernel_row *largest_with(const struct kernel_table *table, enum time_use use)
{
    FOR_EACH(row, table->kernels) {
        if ((*row)->limit.use == use)
            return *row;
    }
    return use == USE_COPIES && table->copies.count > 0 ? table->copies.items[0] : NULL;
}

static void add_use(struct run_analysis *analysis, enum time_use use)
{
    const struct time_breakdown *time = &analysis->breakdown;
    const struct kernel_row *largest = largest_with(&analysis->table, use);
    struct arena *arena = &analysis->arena;
    double gain = time->shares[use];

    /* These kernels' work has to be done, so they can only come up to the peak. */
    if (use == USE_TENSOR || use == USE_PARALLELISM)
        gain *= 1 - time->levels[use];
    if (remedies[use].advice == NULL || !(gain >= LEAST_GAIN) || !breakdown_is_known(time))
        return;

    const char *evidence = arena_printf(arena, "%.0f%% of the work's time %s",
                                        100 * time->shares[use], remedies[use].evidence);
    if (use < KERNEL_USES && !isnan(time->levels[use]))
        evidence =
            arena_printf(arena, "%s, at %.0f%% of the peak", evidence, 100 * time->levels[use]);
    if (largest != NULL)
        evidence = arena_printf(arena, "%s; the largest is %s", evidence, largest->name);
    *ARRAY_ADD(arena, &analysis->findings) =
        (struct run_finding){use_name(use),
                             arena_printf(arena, "%s.", evidence),
                             remedies[use].advice,
                             gain * (double)analysis->phases.total_ns[PHASE_WORK],
                             gain,
                             "work"};
}

static void add_phase(struct run_analysis *analysis, enum phase_kind kind, double least,
                      const char *evidence, const char *advice)
{
    double gain_ns = (double)analysis->phases.total_ns[kind];
    double share = gain_ns / (double)span_ns(analysis->phases.whole);

    if (share >= least)
        *ARRAY_ADD(&analysis->arena, &analysis->findings) =
            (struct run_finding){phase_name(kind), evidence, advice, gain_ns, share, "run"};
}

static int greater_gain_first(const void *a, const void *b)
{
    const struct run_finding *x = a, *y = b;

    if (x->gain_ns != y->gain_ns)
        return x->gain_ns > y->gain_ns ? -1 : 1;
    return strcmp(x->kind, y->kind);
}

void findings_gather(struct run_analysis *analysis)
{
    const struct run_phases *phases = &analysis->phases;
    struct arena *arena = &analysis->arena;

    if (strcmp(analysis->verdict.kind, "idle") == 0)
        return;
    for (enum time_use use = 0; use < USE_COUNT; use++)
        add_use(analysis, use);
    add_phase(analysis, PHASE_STALL, LEAST_GAIN,
              arena_printf(arena, "The work stopped for %.3g s in all, in %d %s.",
                           to_seconds(phases->total_ns[PHASE_STALL]), (int)phases->stalls,
                           phases->stalls == 1 ? "stall" : "stalls"),
              "Look for checkpoints, compilation, garbage collection or a new epoch's loader.");
    if (analysis->findings.count > 0)
        qsort(analysis->findings.items, analysis->findings.count, sizeof(struct run_finding),
              greater_gain_first);
    add_phase(
        analysis, PHASE_STARTUP, LEAST_STARTUP,
        arena_printf(arena, "%.3g s passed before the work began.",
                     to_seconds(phases->total_ns[PHASE_STARTUP])),
        "This matters only if real runs are as short: import less, and cache compiled kernels.");
}
