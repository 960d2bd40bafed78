/* One page that holds its data, its style and its scripts. */
#include "outputs/plot/plot.h"
#include "tools/report/exports/exports.h"
#include "tools/report/json/json.h"
#include "tools/report/page/columns.h"
#include "tools/report/page/excerpt.h"
#include "tools/report/page/numbers.h"

extern const char report_markup[], report_style[], report_script[];

enum {
    MOST_LAUNCHES = 240000, /* of all GPUs together */
    MOST_RANGES = 48000,
    LONG_RANGES_IN_RUN = 500, /* a range that would fit so few times in the run is always kept */
};

/* With no "<" in it, no text can end the script element that it stands in. */
static int write_escaped(const char *bytes, size_t size, void *to)
{
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '<')
            fputs("\\u003c", to);
        else
            fputc(bytes[i], to);
    }
    return 0;
}

static void write_member(const char *key, json_t *value, FILE *to)
{
    fprintf(to, "%s: ", key);
    json_dump_callback(value, write_escaped, to,
                       JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12));
    fputs(",\n", to);
    json_decref(value);
}

static json_t *kept_json(const struct excerpt *excerpt)
{
    json_t *spans = json_array();

    for (size_t i = 0; i < excerpt->kept_count; i++)
        json_array_append_new(spans, json_pack("[ff]", (double)excerpt->kept[i].start_ns / 1e9,
                                               (double)excerpt->kept[i].end_ns / 1e9));
    return spans;
}

/* [name, limit or "copy" or "range"] */
static json_t *name_json(const struct capture_report *report, const struct summary *summary,
                         const struct capture_event *event)
{
    if (event->kind == EVENT_RANGE)
        return json_pack("[ss]", report->trace->names[event->name].text, "range");

    const struct kernel_row *row = summary_row(summary, event);
    return json_pack("[ss]", row->name, row->is_copy ? "copy" : use_name(row->limit.use));
}

static int depth_of(const struct capture_trace *trace, uint32_t name)
{
    int depth = 0;

    while ((name = trace->names[name].parent) != 0 && depth < 8)
        depth++;
    return depth;
}

/*
 * An event is its start since the last one's, its length, its name's place, its pid, stream and
 * depth, and the place of the name of the range that it was launched in.
 */
static void write_events(const struct capture_report *report, const struct summary *summary,
                         bool ranges, FILE *to)
{
    struct event_reader *events =
        events_open(report->reader, ranges ? CAPTURE_NO_GPU : summary->position);
    size_t *places = xcalloc(report->trace->name_count, sizeof(*places));
    int64_t count = ranges ? summary->groups.range_count : summary->groups.launch_count;
    int64_t most = ranges ? MOST_RANGES : MOST_LAUNCHES / (int64_t)report->gpu_count;
    int64_t last_ns = 0, long_ones = ranges ? MOST_RANGES / 4 : 0;
    json_t *names = json_array();
    struct excerpt excerpt;
    struct reason why;

    excerpt_init(&excerpt, summary->analysis, count, most);
    fprintf(to, "%s: {numbers: ", ranges ? "ranges" : "launches");

    struct number_writer *numbers = numbers_begin(to);
    for (struct capture_event event; events_next(events, &event, &why);) {
        int64_t length_ns = event.end_ns - event.start_ns;
        bool is_long = length_ns > span_ns(summary->analysis->phases.whole) / LONG_RANGES_IN_RUN;
        if ((event.kind == EVENT_RANGE) != ranges ||
            !(excerpt_keeps(&excerpt, event.start_ns) || (is_long && long_ones-- > 0)))
            continue;
        struct capture_event around = {.kind = EVENT_RANGE, .name = event.range};
        const struct capture_event *named[] = {&event, &around};
        for (size_t i = 0; i < ARRAY_LEN(named); i++) {
            if (places[named[i]->name] == 0) {
                json_array_append_new(names, name_json(report, summary, named[i]));
                places[named[i]->name] = json_array_size(names);
            }
        }
        numbers_add(numbers, (double)(event.start_ns - last_ns));
        numbers_add(numbers, (double)length_ns);
        numbers_add(numbers, (double)(places[event.name] - 1));
        numbers_add(numbers, (double)report->trace->processes[event.process].pid);
        numbers_add(numbers, event.stream);
        numbers_add(numbers, ranges ? depth_of(report->trace, event.name) : 0);
        numbers_add(numbers, (double)(places[event.range] - 1));
        last_ns = event.start_ns;
    }
    numbers_end(numbers);
    fprintf(to, ",\nwhole: %s,\n", count <= most ? "true" : "false");
    write_member("names", names, to);
    write_member("kept", kept_json(&excerpt), to);
    fputs("},\n", to);
    events_close(events);
    free(places);
}

static json_t *reasons_json(void)
{
    json_t *reasons = json_object();

    for (enum estimate_status status = 0; status <= ESTIMATE_TOO_MANY; status++) {
        if (status != ESTIMATE_KNOWN)
            json_object_set_new(reasons, estimate_reason(status),
                                json_string(estimate_explanation(status)));
    }
    return reasons;
}

void export_html(const struct capture_report *report, FILE *to)
{
    fputs(report_markup, to);
    plot_write_assets(to);
    fprintf(to, "<style>\n%s</style>\n<script>\n\"use strict\";\nconst capture = {\n",
            report_style);
    write_member("summary", report_json(report), to);
    write_member("reasons", reasons_json(), to);
    write_events(report, report->gpus[0], true, to);
    fputs("gpus: [\n", to);
    for (size_t i = 0; i < report->gpu_count && !ferror(to); i++) {
        fputs("{", to);
        write_events(report, report->gpus[i], false, to);
        fputs("columns: ", to);
        columns_write(report, report->gpus[i], to);
        fputs("},\n", to);
    }
    fprintf(to, "]};\n%s</script>\n", report_script);
}
