#include "tools/report/text/parts.h"

#include "analysis/comparison.h"

enum {
    NAME_WIDTH = 47
};

/* `unit` is NULL for a time in nanoseconds. */
static void print_change(const char *label, const char *unit, double before, double after, FILE *to)
{
    if (!(before > 0) && !(after > 0))
        return;
    print_name(to, label, NAME_WIDTH);
    fprintf(to, " %13s %13s",
            (unit != NULL ? amount_figure(before, unit) : duration_figure(before)).text,
            (unit != NULL ? amount_figure(after, unit) : duration_figure(after)).text);
    if (unit != NULL && scale_for(unit, 1).factor == 100 && !isnan(after - before))
        fprintf(to, " %+7.1f points", 100 * (after - before));
    else if (before > 0 && after >= 0)
        fprintf(to, " %+7.1f%%", 100 * (after / before - 1));
    fputc('\n', to);
}

static double step_or_nan(const struct run_steps *steps, double ns)
{
    return steps->count > 0 ? ns : NAN;
}

static void print_totals(const struct run_analysis *a, const struct run_analysis *b, FILE *to)
{
    static const char *const phases[PHASE_KINDS] = {"Start-up", "Work", "Stalls", "Exit"};

    fprintf(to, "%-*s %13s %13s   Change\n", NAME_WIDTH, "", "Before", "After");
    fprintf(to, "%-*s %13s %13s\n", NAME_WIDTH, "Verdict", a->verdict.kind, b->verdict.kind);
    print_change("Step, median", NULL, step_or_nan(&a->steps, a->steps.median_ns),
                 step_or_nan(&b->steps, b->steps.median_ns), to);
    print_change("Step, 95th percentile", NULL, step_or_nan(&a->steps, a->steps.p95_ns),
                 step_or_nan(&b->steps, b->steps.p95_ns), to);
    for (enum phase_kind kind = 0; kind < PHASE_KINDS; kind++)
        print_change(phases[kind], NULL, (double)a->phases.total_ns[kind],
                     (double)b->phases.total_ns[kind], to);
    print_change("Tensor activity", UNIT_RATIO, a->breakdown.means[SIGNAL_TENSOR],
                 b->breakdown.means[SIGNAL_TENSOR], to);
    print_change("DRAM activity", UNIT_RATIO, a->breakdown.means[SIGNAL_DRAM],
                 b->breakdown.means[SIGNAL_DRAM], to);
    print_change("Tensor rate", "FLOP/s", a->throughput.flops_per_s, b->throughput.flops_per_s, to);
    fputs("\nShare of the work's time\n", to);
    for (enum time_use use = 0; use < USE_COUNT; use++) {
        if (fmax(a->breakdown.shares[use], b->breakdown.shares[use]) >= 0.005)
            print_change(use_label(use), UNIT_RATIO, a->breakdown.shares[use],
                         b->breakdown.shares[use], to);
    }
}

static void print_kernel_changes(const struct run_analysis *a, const struct run_analysis *b,
                                 size_t top, FILE *to)
{
    struct run_comparison comparison;

    if (a->table.kernels.count == 0 || b->table.kernels.count == 0) {
        fputs("\nKernels are not compared, since a capture has none.\n", to);
        return;
    }
    comparison_make(&comparison, a, b);
    fprintf(to, "\n%-*s %13s %13s   Change  Calls\n", NAME_WIDTH,
            comparison.per_step ? "Kernel, time in one step" : "Kernel, time in the whole run",
            "Before", "After");
    for (size_t i = 0; i < comparison.kernels.count && i < top; i++) {
        const struct kernel_change *change = &comparison.kernels.items[i];
        print_name(to, change_row(change)->name, NAME_WIDTH);
        fprintf(to, " %13s %13s", duration_figure(change->ns[0]).text,
                duration_figure(change->ns[1]).text);
        if (change->ns[0] > 0 && change->rows[1] != NULL)
            fprintf(to, " %+7.1f%%", 100 * (change->ns[1] / change->ns[0] - 1));
        else
            fprintf(to, " %8s",
                    change->rows[0] == NULL   ? "new"
                    : change->rows[1] == NULL ? "gone"
                                              : "");
        fprintf(to, "  %.7g to %.7g\n", round(10 * change->calls[0]) / 10,
                round(10 * change->calls[1]) / 10);
    }
    arena_free(&comparison.arena);
}

void print_comparison(const struct capture_report *report, const struct capture_report *baseline,
                      size_t top, FILE *to)
{
    for (size_t i = 0; i < report->gpu_count && i < baseline->gpu_count; i++) {
        fputs(i > 0 ? "\n" : "", to);
        print_gpu(baseline->gpus[i], "Before    GPU ", to);
        print_gpu(report->gpus[i], "After     GPU ", to);
        fputc('\n', to);
        print_totals(baseline->gpus[i]->analysis, report->gpus[i]->analysis, to);
        print_kernel_changes(baseline->gpus[i]->analysis, report->gpus[i]->analysis, top, to);
    }
    if (report->gpu_count != baseline->gpu_count)
        fprintf(to, "\nThe number of GPUs went from %zu to %zu. They are compared in order.\n",
                baseline->gpu_count, report->gpu_count);
}
