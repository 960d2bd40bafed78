/* The verdict, how the time was spent, and the findings. */
#include "tools/report/text/parts.h"

#include "analysis/signals.h"

#include <inttypes.h>

static void print_phases(const struct run_phases *phases, FILE *to)
{
    static const char *const labels[PHASE_KINDS] = {"start-up", "work", "stalls", "exit"};
    struct buffer list = {0};

    for (enum phase_kind kind = 0; kind < PHASE_KINDS && phases->list.count > 1; kind++) {
        if (phases->total_ns[kind] > 0)
            list_add(&list, ", ", "%s %s", labels[kind],
                     duration_figure((double)phases->total_ns[kind]).text);
        if (kind == PHASE_STALL && phases->stalls > 0)
            buffer_printf(&list, " (%" PRId64 ")", phases->stalls);
    }
    list_print(&list, "Phases", to);
}

static void print_steps(const struct run_steps *steps, size_t slowest, FILE *to)
{
    struct buffer list = {0};

    if (steps->count == 0)
        return;
    buffer_printf(&list, "%s, %" PRId64 " times; 90%% took %s to %s; slowest",
                  duration_figure(steps->median_ns).text, steps->count,
                  duration_figure(steps->p5_ns).text, duration_figure(steps->p95_ns).text);
    for (size_t i = 0; i < slowest && steps->slowest[i].number > 0; i++) {
        const struct run_step *step = &steps->slowest[i];
        buffer_printf(&list, "%s %s (step %" PRId64 ", at %.2f s)", i > 0 ? "," : "",
                      duration_figure((double)span_ns(step->span)).text, step->number,
                      (double)step->span.start_ns / 1e9);
    }
    list_print(&list, "Step", to);
}

static void print_uses(const struct time_breakdown *breakdown, FILE *to)
{
    bool printed[USE_COUNT] = {0};
    struct buffer list = {0};

    while (breakdown_is_known(breakdown)) {
        enum time_use most = USE_COUNT;
        for (enum time_use use = 0; use < USE_COUNT; use++) {
            if (!printed[use] &&
                breakdown->shares[use] >= (most < USE_COUNT ? breakdown->shares[most] : 0.005))
                most = use;
        }
        if (most == USE_COUNT)
            break;
        printed[most] = true;
        list_add(&list, ", ", "%.0f%% %s", 100 * breakdown->shares[most], use_label(most));
    }
    list_print(&list, "Time", to);
}

static void print_means(const struct time_breakdown *breakdown, FILE *to)
{
    struct buffer list = {0};

    for (enum signal signal = SIGNAL_SM; signal <= SIGNAL_FP16; signal++) {
        if (!isnan(breakdown->means[signal]))
            list_add(&list, ", ", "%s %s", signal_name(signal),
                     amount_figure(breakdown->means[signal], UNIT_RATIO).text);
    }
    list_print(&list, "Means", to);
}

static void print_throughput(const struct run_analysis *analysis, bool brief, FILE *to)
{
    const struct throughput *rates = &analysis->throughput;
    bool has_tensor_work = analysis->breakdown.means[SIGNAL_TENSOR] >= 0.005;
    struct buffer list = {0};

    if (has_tensor_work && rates->why_no_flops == NULL)
        list_add(&list, "; ", "tensor %s of %s (%s)",
                 amount_figure(rates->flops_per_s, "FLOP/s").text,
                 amount_figure(rates->peak_flops_per_s, "FLOP/s").text,
                 analysis->assumption != NULL ? analysis->assumption
                                              : number_format_name(rates->format));
    else if (has_tensor_work && !brief)
        list_add(&list, "; ", "no FLOP/s, since %s", rates->why_no_flops);
    if (!isnan(rates->bytes_per_s))
        list_add(&list, "; ", "memory %s of %s",
                 amount_figure(rates->bytes_per_s, UNIT_BYTES_PER_S).text,
                 amount_figure(rates->peak_bytes_per_s, UNIT_BYTES_PER_S).text);
    list_print(&list, "Rates", to);
}

void print_verdict(const struct run_analysis *analysis, bool brief, FILE *to)
{
    struct buffer figures = {0};

    print_wrapped(to, "Verdict", analysis->verdict.text);
    for (enum signal signal = 0; signal < SIGNAL_COUNT && !brief; signal++) {
        if (analysis->verdict.rests_on[signal])
            list_add(&figures, ", ", "%s %s", signal_name(signal),
                     amount_figure(analysis->breakdown.means[signal], signal_unit(signal)).text);
    }
    list_print(&figures, "Rests on", to);
    print_phases(&analysis->phases, to);
    print_steps(&analysis->steps, brief ? 1 : 3, to);
    print_uses(&analysis->breakdown, to);
    print_means(&analysis->breakdown, to);
    print_throughput(analysis, brief, to);
}

void print_findings(const struct run_analysis *analysis, size_t most, FILE *to)
{
    for (size_t i = 0; i < analysis->findings.count && i < most; i++) {
        const struct run_finding *finding = &analysis->findings.items[i];
        struct buffer text = {0};
        buffer_printf(&text, "%s The most to gain is %.0f%% of the %s. %s", finding->evidence,
                      100 * finding->gain_share, finding->gain_of, finding->advice);
        fputs(i == 0 ? "\n" : "", to);
        list_print(&text, "Finding", to);
    }
}
