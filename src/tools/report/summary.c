#include "tools/report/summary.h"

#include "analysis/kernels/names.h"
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
    summary->covered_ns += entry_ns(sample);
    summary->samples++;
}

static void gather_notes(struct summary *summary, const struct capture_trace *trace)
{
    static const struct capture_note untraced = {
        NOTE_KERNELS, CAPTURE_NO_GPU, 0,
        "The verdict, phases and step come from the counters alone, which see every process on the "
        "GPU."};
    static const struct capture_note doubtful = {
        "fit", CAPTURE_NO_GPU, 0,
        "The kernels explain the samples poorly, so do not rely on their activity. Launches of one "
        "kernel may differ greatly, other work may have run, or the clocks may be out of step."};

    for (size_t i = 0; i < trace->note_count; i++) {
        if (trace->notes[i].gpu == summary->position || trace->notes[i].gpu == CAPTURE_NO_GPU)
            *ARRAY_ADD(&summary->arena, &summary->notes) = trace->notes[i];
    }
    if (summary->header->traced && !summary->analysis->traced && summary->samples > 0)
        *ARRAY_ADD(&summary->arena, &summary->notes) = untraced;
    if (summary->analysis->table.fits_poorly)
        *ARRAY_ADD(&summary->arena, &summary->notes) = doubtful;
}

static void gather_exact(struct summary *summary, const struct capture_trace *trace)
{
    const char **names = xcalloc(trace->name_count, sizeof(const char *));

    for (size_t i = 0; i < trace->exact_count; i++) {
        const struct capture_exact *row = &trace->exact[i];
        const char *text = trace->names[row->name].text;
        if (row->gpu != summary->position)
            continue;
        if (names[row->name] == NULL) {
            struct arena scratch = {0};
            const char *full = row->kind == EVENT_KERNEL ? name_demangled(text, &scratch) : text;
            names[row->name] =
                row->kind == EVENT_KERNEL ? name_shortened(text, full, &summary->arena) : text;
            arena_free(&scratch);
        }
        *ARRAY_ADD(&summary->arena, &summary->exact) = (struct exact_result){row, names[row->name]};
    }
    free(names);
}

struct summary *summary_new(struct capture_reader *reader, int position)
{
    struct summary *summary = xcalloc(1, sizeof(*summary));
    struct capture_entry entry;
    struct timeline timeline;

    summary->header = capture_header(reader);
    summary->ending = capture_ending(reader);
    summary->position = position;
    for (timeline_start(&timeline, reader); timeline_next(&timeline, &entry);) {
        if (summary->end_ns == 0)
            summary->start_ns = entry.start_ns;
        summary->end_ns = entry.end_ns;
        (entry.gap != NULL ? add_gap : add_sample)(summary, &entry);
    }
    summary->damage = timeline.why;
    run_source_init(&summary->source, reader, position);
    summary->source.input.recorded = (struct time_span){summary->start_ns, summary->end_ns};
    groups_read(&summary->groups, &summary->source, &summary->damage);
    summary->analysis = analysis_new(&summary->source.input);
    gather_notes(summary, capture_trace(reader));
    gather_exact(summary, capture_trace(reader));
    return summary;
}

void summary_free(struct summary *summary)
{
    for (size_t i = 0; i < CAPTURE_MAX_METRICS; i++)
        distribution_free(&summary->metrics[i]);
    analysis_free(summary->analysis);
    arena_free(&summary->groups.arena);
    arena_free(&summary->arena);
    run_source_free(&summary->source);
    free(summary);
}

const struct kernel_row *summary_row(const struct summary *summary,
                                     const struct capture_event *event)
{
    /* Only if the file has changed since it was summarised. */
    static const struct kernel_row unseen = {.name = "?"};
    size_t operation = summary->source.operation_of[event->name];

    return operation > 0 ? &summary->analysis->table.rows[operation - 1] : &unseen;
}

const char *event_kind_name(enum event_kind kind)
{
    static const char *const names[EVENT_KIND_COUNT] = {"kernel", "copy", "memset", "range"};

    return names[kind];
}

void summary_started(const struct summary *summary, char text[SUMMARY_TIME_SIZE])
{
    time_t seconds = (time_t)(summary->header->started_ns / SECOND);
    struct tm parts;

    strftime(text, SUMMARY_TIME_SIZE, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&seconds, &parts));
}
