#include "tools/report/summary.h"

#include "base/clock.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

const struct statistic statistics[STATISTIC_COUNT] = {
    {"mean", -1}, {"min", 0}, {"p5", 5}, {"p50", 50}, {"p95", 95}, {"p99", 99}, {"max", 100},
};

double statistic_of(const struct statistic *statistic, const struct distribution *distribution)
{
    return statistic->percent < 0 ? distribution_mean(distribution)
                                  : distribution_percentile(distribution, statistic->percent);
}

static void add_gap(struct summary *summary, const struct capture_entry *gap)
{
    const size_t last = SUMMARY_GAP_REASONS - 1;
    size_t at = 0;

    while (at < summary->gap_reasons && at < last &&
           strcmp(summary->gaps[at].reason, gap->gap) != 0)
        at++;

    struct gap_tally *tally = &summary->gaps[at];
    if (at == summary->gap_reasons) {
        TEXT_COPY(tally->reason, at < last ? gap->gap : "other");
        tally->first_ns = gap->start_ns;
        summary->gap_reasons++;
    }
    tally->count++;
    tally->total_ns += entry_ns(gap);
    summary->gap_count++;
}

static void add_sample(struct summary *summary, const struct capture_entry *sample)
{
    for (size_t i = 0; i < summary->header->metric_count; i++)
        distribution_add(&summary->metrics[i], sample->values[i], entry_ns(sample));
    signals_add(&summary->signals, sample);
    summary->covered_ns += entry_ns(sample);
    summary->samples++;
}

struct summary *summary_new(struct capture_reader *reader)
{
    struct summary *summary = xcalloc(1, sizeof(*summary));
    struct capture_entry entry;
    struct timeline timeline;

    summary->header = capture_header(reader);
    summary->ending = capture_ending(reader);
    signals_init(&summary->signals, summary->header);
    for (timeline_start(&timeline, reader); timeline_next(&timeline, &entry);) {
        if (summary->end_ns == 0)
            summary->start_ns = entry.start_ns;
        summary->end_ns = entry.end_ns;
        (entry.gap != NULL ? add_gap : add_sample)(summary, &entry);
    }
    summary->damage = timeline.why;

    int64_t length_ns = max_i64(summary->end_ns - summary->start_ns, 1);
    verdict_reach(&summary->signals, (double)summary->covered_ns / (double)length_ns,
                  &summary->verdict);
    return summary;
}

void summary_free(struct summary *summary)
{
    for (size_t i = 0; i < CAPTURE_MAX_METRICS; i++)
        distribution_free(&summary->metrics[i]);
    buffer_free(&summary->verdict.text);
    free(summary);
}

void summary_started(const struct summary *summary, char text[SUMMARY_TIME_SIZE])
{
    time_t seconds = (time_t)(summary->header->started_ns / SECOND);
    struct tm parts;

    strftime(text, SUMMARY_TIME_SIZE, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&seconds, &parts));
}
