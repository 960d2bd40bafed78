#include "tools/report/text/parts.h"

#include <inttypes.h>

enum {
    BRIEF_FINDINGS = 2,
    BRIEF_EXACT_CALLS = 5,
};

static void print_gpu_table(const struct capture_report *report, FILE *to)
{
    if (report->gpu_count == 1)
        return;
    fputs("GPU  Verdict            Work     Step  Kernels   Tensor     DRAM\n", to);
    for (size_t i = 0; i < report->gpu_count; i++) {
        const struct run_analysis *analysis = report->gpus[i]->analysis;
        const struct time_breakdown *time = &analysis->breakdown;
        fprintf(to, "%-4" PRId64 " %-14s %8s %8s %8s %8s %8s\n", report->gpus[i]->header->gpu_index,
                analysis->verdict.kind,
                duration_figure((double)analysis->phases.total_ns[PHASE_WORK]).text,
                duration_figure(analysis->steps.count > 0 ? analysis->steps.median_ns : NAN).text,
                amount_figure(time->knows_busy ? time->busy : NAN, UNIT_RATIO).text,
                amount_figure(time->means[SIGNAL_TENSOR], UNIT_RATIO).text,
                amount_figure(time->means[SIGNAL_DRAM], UNIT_RATIO).text);
    }
    fputc('\n', to);
}

/* With `own_only`, it leaves out those that every GPU has, and names the GPU. */
static void print_notes(const struct summary *summary, bool own_only, FILE *to)
{
    FOR_EACH(note, summary->notes) {
        struct buffer text = {0};
        if (own_only && note->gpu == CAPTURE_NO_GPU)
            continue;
        if (own_only)
            buffer_printf(&text, "GPU %" PRId64 ": ", summary->header->gpu_index);
        buffer_add(&text, note->text);
        list_print(&text, "Note", to);
    }
}

void print_brief(const struct capture_report *report, size_t top, FILE *to)
{
    const struct summary *busiest = report->gpus[0];

    for (size_t i = 1; i < report->gpu_count; i++) {
        if (report->gpus[i]->analysis->table.total_ns > busiest->analysis->table.total_ns)
            busiest = report->gpus[i];
    }
    print_gpu_table(report, to);
    print_gpu(busiest, "GPU       ", to);
    if (busiest->gap_count > 0)
        print_coverage(busiest, to);
    print_verdict(busiest->analysis, true, to);
    print_kernels(busiest, top, to);
    print_groups(busiest, (top + 2) / 3, to);
    for (size_t i = 0; i < report->gpu_count; i++)
        print_exact(report->gpus[i], BRIEF_EXACT_CALLS, to);
    print_findings(busiest->analysis, BRIEF_FINDINGS, to);
    for (size_t i = 0; i < report->gpu_count; i++)
        print_notes(report->gpus[i], report->gpus[i] != busiest, to);
    if (report_damage(report) != NULL)
        print_fact(to, "Cut short", report_damage(report)->text);
}

void print_whole(const struct capture_report *report, size_t top, FILE *to)
{
    print_gpu_table(report, to);
    for (size_t i = 0; i < report->gpu_count; i++) {
        const struct summary *summary = report->gpus[i];
        fputs(i > 0 ? "\n" : "", to);
        print_gpu(summary, "GPU       ", to);
        print_facts(summary, to);
        fputc('\n', to);
        print_verdict(summary->analysis, false, to);
        print_kernels(summary, top, to);
        print_groups(summary, top, to);
        print_exact(summary, SIZE_MAX, to);
        print_findings(summary->analysis, SIZE_MAX, to);
        print_notes(summary, false, to);
    }
}
