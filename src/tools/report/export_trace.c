/* Chrome's JSON trace format, which Perfetto reads. */
#include "tools/report/exports.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>

enum {
    FORMAT_VERSION = 1
};

struct track {
    struct buffer opening; /* of each of its events, up to the value */
    double value;          /* the last one written */
};

static void write_microseconds(FILE *to, const char *key, int64_t time_ns)
{
    fprintf(to, ",\"%s\":%" PRId64 ".%03" PRId64, key, time_ns / 1000, time_ns % 1000);
}

static void write_quoted(FILE *to, const char *text)
{
    struct buffer quoted = {0};

    text_append_quoted(&quoted, text);
    fputs(quoted.data, to);
    buffer_free(&quoted);
}

static void write_opening(const struct capture_header *header, FILE *to)
{
    char title[sizeof(header->gpu_name) + 64];

    snprintf(title, sizeof(title), "GPU %" PRId64 ": %s%s", header->gpu_index, header->gpu_name,
             header->simulated ? " (simulated)" : "");
    fputs(
        "{\"traceEvents\":[\n{\"ph\":\"M\",\"pid\":1,\"name\":\"process_name\",\"args\":{\"name\":",
        to);
    write_quoted(to, title);
    fputs("}},\n{\"ph\":\"M\",\"pid\":1,\"tid\":1,\"name\":\"thread_name\","
          "\"args\":{\"name\":\"gaps\"}}",
          to);
}

static void track_init(struct track *track, const struct capture_metric *metric)
{
    *track = (struct track){.value = NAN};
    buffer_add(&track->opening, ",\n{\"ph\":\"C\",\"pid\":1,\"name\":");
    text_append_quoted(&track->opening, metric->name);
    buffer_add(&track->opening, ",\"args\":{");
    text_append_quoted(&track->opening, metric->unit[0] != '\0' ? metric->unit : "value");
}

/* A viewer holds a counter's value until the next one, so NaN ends it where none was measured. */
static void track_set(struct track *track, int64_t time_ns, double value, FILE *to)
{
    if (value == track->value || (isnan(value) && isnan(track->value)))
        return;
    track->value = value;
    fputs(track->opening.data, to);
    if (isnan(value))
        fputs(":\"NaN\"}", to);
    else
        fprintf(to, ":%.7g}", value);
    write_microseconds(to, "ts", time_ns);
    fputc('}', to);
}

static void write_gap(const struct capture_entry *gap, FILE *to)
{
    fputs(",\n{\"ph\":\"X\",\"pid\":1,\"tid\":1,\"cat\":\"gap\",\"name\":", to);
    write_quoted(to, gap->gap);
    write_microseconds(to, "ts", gap->start_ns);
    write_microseconds(to, "dur", entry_ns(gap));
    fputc('}', to);
}

void export_trace(struct capture_reader *reader, const struct summary *summary, FILE *to)
{
    const struct capture_header *header = summary->header;
    const size_t count = header->metric_count;
    struct track tracks[CAPTURE_MAX_METRICS];
    struct capture_entry entry;
    struct timeline timeline;

    write_opening(header, to);
    for (size_t i = 0; i < count; i++)
        track_init(&tracks[i], &header->metrics[i]);
    for (timeline_start(&timeline, reader); !ferror(to) && timeline_next(&timeline, &entry);) {
        if (entry.gap != NULL)
            write_gap(&entry, to);
        for (size_t i = 0; i < count; i++)
            track_set(&tracks[i], entry.start_ns, entry.gap != NULL ? NAN : entry.values[i], to);
    }
    for (size_t i = 0; i < count; i++) {
        track_set(&tracks[i], summary->end_ns, NAN, to);
        buffer_free(&tracks[i].opening);
    }
    /* Last, since some viewers stop at the first key that they do not know. */
    fprintf(to, "\n],\"version\":%d}\n", FORMAT_VERSION);
}
