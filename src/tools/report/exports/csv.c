#include "tools/report/exports/exports.h"

#include "analysis/signals.h"
#include "base/clock.h"
#include "base/text_map.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* A spreadsheet would run these as formulas, and some start a new cell at a semicolon. */
static bool starts_formula(const char *text)
{
    text += strspn(text, " \"");
    return *text != '\0' && strchr("=+-@", *text) != NULL;
}

static void write_text(FILE *to, const char *text)
{
    fputc('"', to);
    for (const char *c = text; *c != '\0'; c++) {
        if ((c == text || c[-1] == ';') && starts_formula(c))
            fputc('\'', to);
        if (*c == '"')
            fputc('"', to);
        fputc(*c, to);
    }
    fputc('"', to);
}

static void write_number(FILE *to, double value)
{
    fputc(',', to);
    if (!isnan(value))
        fprintf(to, "%.7g", value);
}

/* The columns are those of every GPU's metrics together. */
struct csv_table {
    const struct capture_report *report;
    FILE *to;
    bool extended; /* it has the columns that tell GPUs and kinds of row apart */
    size_t column_count;
    size_t columns[CAPTURE_MAX_GPUS][CAPTURE_MAX_METRICS];
    struct buffer path;
};

static void write_heading(struct csv_table *table)
{
    struct text_map known = {0};

    fputs("start_seconds,end_seconds,simulated,gap", table->to);
    for (size_t gpu = 0; gpu < table->report->gpu_count; gpu++) {
        const struct capture_header *header = table->report->gpus[gpu]->header;
        for (size_t i = 0; i < header->metric_count; i++) {
            const struct capture_metric *metric = &header->metrics[i];
            char title[sizeof(*metric)];
            snprintf(title, sizeof(title), metric->unit[0] != '\0' ? "%s (%s)" : "%s%s",
                     metric->name, metric->unit);
            size_t *column = text_map_put(&known, title, sizeof(*column));
            if (*column == 0) {
                *column = ++table->column_count;
                fputc(',', table->to);
                write_text(table->to, title);
            }
            table->columns[gpu][i] = *column - 1;
        }
    }
    fputs(table->extended ? ",gpu,kind,name,range,pid,stream,graph,amount\n" : "\n", table->to);
    text_map_free(&known);
}

/* A row as far as its metrics. */
static void write_entry(const struct csv_table *table, size_t gpu,
                        const struct capture_entry *entry)
{
    const struct capture_header *header = table->report->gpus[gpu]->header;
    double values[CAPTURE_MAX_GPUS * CAPTURE_MAX_METRICS];

    fprintf(table->to, "%" PRId64 ".%09" PRId64 ",%" PRId64 ".%09" PRId64 ",%d,",
            entry->start_ns / SECOND, entry->start_ns % SECOND, entry->end_ns / SECOND,
            entry->end_ns % SECOND, header->simulated != 0);
    if (entry->gap != NULL)
        write_text(table->to, entry->gap);
    for (size_t i = 0; i < table->column_count; i++)
        values[i] = NAN;
    for (size_t i = 0; i < header->metric_count && entry->values != NULL; i++)
        values[table->columns[gpu][i]] = entry->values[i];
    for (size_t i = 0; i < table->column_count; i++)
        write_number(table->to, values[i]);
}

static void write_event(struct csv_table *table, size_t gpu, const struct capture_event *event)
{
    const struct capture_trace *trace = table->report->trace;
    struct summary *summary = table->report->gpus[gpu];
    bool is_range = event->kind == EVENT_RANGE;
    FILE *to = table->to;

    if (is_range && gpu > 0)
        return;
    write_entry(table, gpu, &(struct capture_entry){event->start_ns, event->end_ns, NULL, NULL});
    write_number(to, is_range ? NAN : (double)summary->header->gpu_index);
    fprintf(to, ",%s,", event_kind_name(event->kind));
    write_text(to, is_range ? trace->names[event->name].text : summary_row(summary, event)->name);
    fputc(',', to);
    range_path(&table->path, trace, is_range ? trace->names[event->name].parent : event->range);
    write_text(to, table->path.data);
    fprintf(to, ",%" PRId64 ",%" PRIu32 ",%" PRIu32 ",%" PRIu64 "\n",
            trace->processes[event->process].pid, event->stream, event->graph, event->amount);
}

static void write_gpu(struct csv_table *table, size_t gpu)
{
    const struct summary *summary = table->report->gpus[gpu];
    struct capture_reader *reader = table->report->reader;
    struct event_reader *events = events_open(reader, summary->position);
    struct capture_event event;
    struct capture_entry entry;
    struct timeline timeline;
    struct reason why;

    capture_select_gpu(reader, (size_t)summary->position);
    timeline_start(&timeline, reader);

    bool has_event = events_next(events, &event, &why),
         has_entry = timeline_next(&timeline, &entry);
    while ((has_event || has_entry) && !ferror(table->to)) {
        if (has_event && (!has_entry || event.start_ns < entry.start_ns)) {
            write_event(table, gpu, &event);
            has_event = events_next(events, &event, &why);
            continue;
        }
        write_entry(table, gpu, &entry);
        if (table->extended)
            fprintf(table->to, ",%" PRId64 ",%s,,,,,,", summary->header->gpu_index,
                    entry.gap != NULL ? "gap" : "sample");
        fputc('\n', table->to);
        has_entry = timeline_next(&timeline, &entry);
    }
    events_close(events);
}

void export_csv(const struct capture_report *report, FILE *to)
{
    const struct summary *first = report->gpus[0];
    struct csv_table table = {.report = report, .to = to};

    table.extended = report->gpu_count > 1 || first->header->traced ||
                     first->groups.launch_count + first->groups.range_count > 0;
    write_heading(&table);
    for (size_t gpu = 0; gpu < report->gpu_count; gpu++)
        write_gpu(&table, gpu);
    buffer_free(&table.path);
}

static void write_kernel(const struct summary *summary, const struct kernel_row *row, FILE *to)
{
    fprintf(to, "%" PRId64 ",%d,", summary->header->gpu_index, summary->header->simulated != 0);
    write_text(to, row->name);
    fprintf(to, ",%" PRId64 ",%.9f", row->calls, row->total_ns / SECOND);
    write_number(to, row->total_ns / summary->analysis->table.total_ns);
    fprintf(to, ",%s", use_name(row->limit.use));
    for (int signal = FIRST_FITTED; signal < AFTER_FITTED; signal++) {
        write_number(to, row->activity[signal].value);
        write_number(to, row->activity[signal].uncertainty);
    }
    write_number(to, row->throughput.flops_per_s);
    write_number(to, row->throughput.bytes_per_s);
    fputc(',', to);
    write_text(to, row->full_name);
    fputc('\n', to);
}

void export_kernel_csv(const struct capture_report *report, FILE *to)
{
    fputs("gpu,simulated,name,calls,seconds,share,limit", to);
    for (int signal = FIRST_FITTED; signal < AFTER_FITTED; signal++)
        fprintf(to, ",%s,%s_uncertainty", signal_name((enum signal)signal),
                signal_name((enum signal)signal));
    fputs(",flops_per_second,bytes_per_second,full_name\n", to);
    for (size_t gpu = 0; gpu < report->gpu_count; gpu++) {
        FOR_EACH(row, report->gpus[gpu]->analysis->table.kernels)
            write_kernel(report->gpus[gpu], *row, to);
    }
}
