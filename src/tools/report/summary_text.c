#include "tools/report/summary.h"

#include "base/clock.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    LINE_WIDTH = 80,
    NAME_WIDTH = 20,
    LABEL_WIDTH = 10
};

struct scale {
    double factor;
    char unit[112];
};

/* A unit in which values up to `largest` are easy to read. */
static struct scale scale_for(const char *unit, double largest)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T"};
    struct scale scale = {1, ""};
    bool bytes = strcmp(unit, UNIT_BYTES_PER_S) == 0;
    size_t step = 0;

    if (strcmp(unit, UNIT_RATIO) == 0)
        return (struct scale){100, "%"};
    for (; largest * scale.factor >= 1000 && step + 1 < ARRAY_LEN(prefixes); step++)
        scale.factor /= 1000;
    snprintf(scale.unit, sizeof(scale.unit), "%s%s%s", prefixes[step],
             step == 0 || bytes || strcmp(unit, UNIT_HERTZ) == 0 ? "" : " ", bytes ? "B/s" : unit);
    return scale;
}

static void print_fact(FILE *to, const char *label, const char *text)
{
    if (text[0] != '\0')
        fprintf(to, "%-*s%s\n", LABEL_WIDTH, label, text);
}

static void print_wrapped(FILE *to, const char *label, const char *text)
{
    for (; *text != '\0'; label = "") {
        size_t length = strlen(text), room = LINE_WIDTH - LABEL_WIDTH;
        const char *space = length > room ? memrchr(text, ' ', room + 1) : NULL;
        if (space != NULL)
            length = (size_t)(space - text);
        fprintf(to, "%-*s%.*s\n", LABEL_WIDTH, label, (int)length, text);
        text += length + (space != NULL);
    }
}

static void print_coverage(const struct summary *summary, FILE *to)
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

static void print_verdict(const struct summary *summary, FILE *to)
{
    struct buffer figures = {0};

    print_wrapped(to, "Verdict", summary->verdict.text.data);
    for (enum signal signal = 0; signal < SIGNAL_COUNT; signal++) {
        double mean = signals_mean(&summary->signals, signal);
        struct scale scale = scale_for(signal_unit(signal), mean);
        if (summary->verdict.rests_on[signal])
            buffer_printf(&figures, "%s%s %.1f%s%s", figures.length > 0 ? ", " : "",
                          signal_name(signal), mean * scale.factor, scale.unit[0] == '%' ? "" : " ",
                          scale.unit);
    }
    if (figures.length > 0)
        print_wrapped(to, "Rests on", figures.data);
    buffer_free(&figures);
}

void summary_print(const struct summary *summary, FILE *to)
{
    const struct capture_header *header = summary->header;
    char started[SUMMARY_TIME_SIZE];

    summary_started(summary, started);
    fprintf(to, "GPU       %" PRId64 ": %s (%s) on %s%s\n", header->gpu_index, header->gpu_name,
            header->chip, header->host, header->simulated ? ", SIMULATED" : "");
    print_fact(to, "Command", header->command);
    print_fact(to, "Started", started);
    print_coverage(summary, to);
    print_ending(summary, to);
    print_fact(to, "Omitted", header->omitted);
    fprintf(to, "\n%-*s", NAME_WIDTH, "Metric");
    for (size_t i = 0; i < STATISTIC_COUNT; i++)
        fprintf(to, " %6s", statistics[i].name);
    fputc('\n', to);
    for (size_t i = 0; i < header->metric_count; i++)
        print_metric(&header->metrics[i], &summary->metrics[i], to);
    fputc('\n', to);
    print_verdict(summary, to);
}
