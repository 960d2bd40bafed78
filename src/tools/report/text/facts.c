/* What was recorded, and the statistics of each metric. */
#include "tools/report/text/parts.h"

#include "base/clock.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    NAME_WIDTH = 20
};

void print_coverage(const struct summary *summary, FILE *to)
{
    fprintf(to, "Covered   %.4f s of %.4f s, in %" PRId64 " samples at %g Hz\n",
            to_seconds(summary->covered_ns), to_seconds(summary->end_ns - summary->start_ns),
            summary->samples, 1 / to_seconds(summary->header->period_ns));
    print_fact(to, "Gaps", summary->gap_count == 0 ? "none" : "");
    for (size_t i = 0; i < summary->gap_reasons; i++) {
        const struct gap_tally *gap = &summary->gaps[i];
        fprintf(to, "%-*s%s: %" PRId64 ", %.4f s in all, the first at %.4f s\n", LABEL_WIDTH,
                i == 0 ? "Gaps" : "", gap->reason, gap->count, to_seconds(gap->total_ns),
                to_seconds(gap->first_ns));
    }
}

static void print_ending(const struct summary *summary, FILE *to)
{
    const struct capture_ending *ending = summary->ending;

    fprintf(to, "Ended     %s (%s)", ending->clean ? "cleanly" : "not cleanly",
            ending->cause[0] != '\0' ? ending->cause : "the recorder was killed, or still runs");
    if (ending->exit_status >= 0)
        fprintf(to, ", exit status %d", ending->exit_status);
    fputc('\n', to);
    print_fact(to, "Cut short", summary->damage.status == STATUS_OK ? "" : summary->damage.text);
}

static void print_metric(const struct capture_metric *metric, const struct distribution *values,
                         FILE *to)
{
    struct scale scale = scale_for(metric->unit, fmax(values->max, -values->min));
    bool fits = strlen(metric->name) <= NAME_WIDTH;

    if (!fits)
        fprintf(to, "%s\n", metric->name);
    fprintf(to, "%-*s", NAME_WIDTH, fits ? metric->name : "");
    if (values->measured_ns == 0) {
        fputs("   never measured\n", to);
        return;
    }
    for (size_t i = 0; i < STATISTIC_COUNT; i++)
        fprintf(to, " %6.2f", statistic_of(&statistics[i], values) * scale.factor);
    fprintf(to, "  %s\n", scale.unit);
}

void print_gpu(const struct summary *summary, const char *label, FILE *to)
{
    const struct capture_header *header = summary->header;

    if (header->gpu_index < 0)
        fprintf(to, "%snone on %s", label, header->host);
    else
        fprintf(to, "%s%" PRId64 ": %s%s%s%s on %s", label, header->gpu_index, header->gpu_name,
                header->chip[0] != '\0' ? " (" : "", header->chip,
                header->chip[0] != '\0' ? ")" : "", header->host);
    fputs(header->simulated ? ", SIMULATED\n" : "\n", to);
}

void print_facts(const struct summary *summary, FILE *to)
{
    const struct capture_header *header = summary->header;
    char started[SUMMARY_TIME_SIZE];

    summary_started(summary, started);
    print_fact(to, "Command", header->command);
    print_fact(to, "Started", started);
    if (header->metric_count > 0)
        print_coverage(summary, to);
    print_ending(summary, to);
    print_fact(to, "Omitted", header->omitted);
    if (header->metric_count == 0)
        return;
    fprintf(to, "\n%-*s", NAME_WIDTH, "Metric");
    for (size_t i = 0; i < STATISTIC_COUNT; i++)
        fprintf(to, " %6s", statistics[i].name);
    fputc('\n', to);
    for (size_t i = 0; i < header->metric_count; i++)
        print_metric(&header->metrics[i], &summary->metrics[i], to);
}
