/* Chrome's JSON trace format, which Perfetto reads. */
#include "tools/report/exports/exports.h"

#include "base/text.h"
#include "base/text_map.h"

#include <inttypes.h>
#include <math.h>

enum {
    FORMAT_VERSION = 1,
    /* The viewer's processes are the GPUs, from 1, and then the program's. These are its threads.
     */
    FIRST_HOST_PID = 1 + CAPTURE_MAX_GPUS,
    GAPS_TID = 1,
    PHASES_TID,
    FIRST_LANE_TID,
    MOST_LANES = 4096,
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

static void write_title(FILE *to, int pid, int tid, const char *title)
{
    fprintf(to, "{\"ph\":\"M\",\"pid\":%d,\"tid\":%d,\"name\":\"%s_name\",\"args\":{\"name\":", pid,
            tid, tid == 0 ? "process" : "thread");
    write_quoted(to, title);
    fputs("}}", to);
}

/* The caller ends it. */
static void open_slice(FILE *to, int pid, int tid, const char *category, const char *name,
                       struct time_span span)
{
    fprintf(to, ",\n{\"ph\":\"X\",\"pid\":%d,\"tid\":%d,\"cat\":\"%s\",\"name\":", pid, tid,
            category);
    write_quoted(to, name);
    write_microseconds(to, "ts", span.start_ns);
    write_microseconds(to, "dur", span_ns(span));
}

static void track_init(struct track *track, int pid, const struct capture_metric *metric)
{
    *track = (struct track){.value = NAN};
    buffer_printf(&track->opening, ",\n{\"ph\":\"C\",\"pid\":%d,\"name\":", pid);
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

static void write_samples(struct capture_reader *reader, const struct summary *summary, FILE *to)
{
    const struct capture_header *header = summary->header;
    const size_t count = header->metric_count;
    const int pid = 1 + summary->position;
    struct track tracks[CAPTURE_MAX_METRICS];
    struct capture_entry entry;
    struct timeline timeline;

    capture_select_gpu(reader, (size_t)summary->position);
    for (size_t i = 0; i < count; i++)
        track_init(&tracks[i], pid, &header->metrics[i]);
    for (timeline_start(&timeline, reader); !ferror(to) && timeline_next(&timeline, &entry);) {
        if (entry.gap != NULL) {
            open_slice(to, pid, GAPS_TID, "gap", entry.gap,
                       (struct time_span){entry.start_ns, entry.end_ns});
            fputc('}', to);
        }
        for (size_t i = 0; i < count; i++)
            track_set(&tracks[i], entry.start_ns, entry.gap != NULL ? NAN : entry.values[i], to);
    }
    for (size_t i = 0; i < count; i++) {
        track_set(&tracks[i], summary->end_ns, NAN, to);
        buffer_free(&tracks[i].opening);
    }
}

/* A row of the viewer. */
struct trace_lane {
    int tid;
    int64_t end_ns;
};

/*
 * A viewer drops slices of one row that partly overlap, as a stream's kernels do when one starts
 * before the last has ended. So those go to a second row.
 */
static int find_lane(struct text_map *lanes, int pid, int64_t host_pid,
                     const struct capture_event *event, FILE *to)
{
    bool is_range = event->kind == EVENT_RANGE;

    for (int row = 0; lanes->count < MOST_LANES; row++) {
        char key[96];
        int title = snprintf(key, sizeof(key), "%d ", pid);
        snprintf(key + title, sizeof(key) - (size_t)title, "%s %" PRIu32 " of pid %" PRId64 "%.*s",
                 is_range ? "thread" : "stream", event->stream, host_pid, 2 * row,
                 " + + + + + + +");
        struct trace_lane *lane = text_map_put(lanes, key, sizeof(*lane));
        if (lane->tid == 0) {
            lane->tid = FIRST_LANE_TID + (int)lanes->count;
            fputs(",\n", to);
            write_title(to, pid, lane->tid, key + title);
        }
        if (is_range || lane->end_ns <= event->start_ns || row == 7) {
            lane->end_ns = event->end_ns;
            return lane->tid;
        }
    }
    return FIRST_LANE_TID;
}

static void write_events(const struct capture_report *report, const struct summary *summary,
                         FILE *to)
{
    struct event_reader *events = events_open(report->reader, summary->position);
    const struct capture_trace *trace = report->trace;
    struct text_map lanes = {0};
    struct reason why;

    for (struct capture_event event; !ferror(to) && events_next(events, &event, &why);) {
        bool is_range = event.kind == EVENT_RANGE;
        int pid = is_range ? FIRST_HOST_PID + (int)event.process : 1 + summary->position;
        if (is_range && summary != report->gpus[0])
            continue;
        open_slice(to, pid, find_lane(&lanes, pid, trace->processes[event.process].pid, &event, to),
                   event_kind_name(event.kind),
                   is_range ? trace->names[event.name].text : summary_row(summary, &event)->name,
                   (struct time_span){event.start_ns, event.end_ns});
        if (!is_range) {
            fprintf(to, ",\"args\":{\"%s\":%" PRIu64 ",\"graph\":%" PRIu32 ",\"range\":",
                    event.kind == EVENT_KERNEL ? "blocks" : "bytes", event.amount, event.graph);
            write_quoted(to, trace->names[event.range].text);
            fputc('}', to);
        }
        fputc('}', to);
    }
    events_close(events);
    text_map_free(&lanes);
}

static void write_gpu(const struct capture_report *report, const struct summary *summary, FILE *to)
{
    const struct capture_header *header = summary->header;
    const struct run_phases *phases = &summary->analysis->phases;
    char title[sizeof(header->gpu_name) + 64];
    int pid = 1 + summary->position;

    snprintf(title, sizeof(title), "GPU %" PRId64 ": %s%s", header->gpu_index, header->gpu_name,
             header->simulated ? " (simulated)" : "");
    write_title(to, pid, 0, title);
    fputs(",\n", to);
    write_title(to, pid, GAPS_TID, "gaps");
    if (phases->list.count > 1) {
        fputs(",\n", to);
        write_title(to, pid, PHASES_TID, "phases");
        FOR_EACH(phase, phases->list) {
            open_slice(to, pid, PHASES_TID, "phase", phase_name(phase->kind), phase->span);
            fputc('}', to);
        }
    }
    write_samples(report->reader, summary, to);
    write_events(report, summary, to);
}

void export_trace(const struct capture_report *report, FILE *to)
{
    for (size_t gpu = 0; gpu < report->gpu_count; gpu++) {
        fputs(gpu == 0 ? "{\"traceEvents\":[\n" : ",\n", to);
        write_gpu(report, report->gpus[gpu], to);
    }
    for (size_t i = 0; i < report->trace->process_count; i++) {
        if (report->trace->processes[i].gpu == CAPTURE_NO_GPU) {
            fputs(",\n", to);
            write_title(to, FIRST_HOST_PID + (int)i, 0, report->trace->processes[i].name);
        }
    }
    /* Last, since some viewers stop at the first key that they do not know. */
    fprintf(to, "\n],\"version\":%d}\n", FORMAT_VERSION);
}
