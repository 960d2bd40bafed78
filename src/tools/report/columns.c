#include "tools/report/columns.h"

#include "base/clock.h"

#include <math.h>
#include <string.h>

enum {
    MOST_EXACT_GAPS = 1024
};

struct extent {
    double min, max, sum, measured_ns;
};

struct report_column {
    int64_t start_ns, end_ns, samples;
    char gap[32];
    struct extent metrics[CAPTURE_MAX_METRICS];
};

struct reducer {
    struct report_column column; /* empty while its end is 0 */
    size_t metric_count;
    column_sink *sink;
    FILE *to;
};

static void add(struct reducer *reducer, const struct capture_entry *entry)
{
    struct report_column *column = &reducer->column;

    if (column->end_ns == 0)
        column->start_ns = entry->start_ns;
    column->end_ns = entry->end_ns;
    if (entry->gap != NULL) {
        TEXT_COPY(column->gap, entry->gap);
        return;
    }
    column->samples++;
    for (size_t i = 0; i < reducer->metric_count; i++) {
        struct extent *extent = &column->metrics[i];
        double value = entry->values[i];
        if (isnan(value))
            continue;
        extent->min = extent->measured_ns > 0 ? fmin(extent->min, value) : value;
        extent->max = extent->measured_ns > 0 ? fmax(extent->max, value) : value;
        extent->sum += value * (double)entry_ns(entry);
        extent->measured_ns += (double)entry_ns(entry);
    }
}

/* Four digits are more than a plot shows, and keep the page small. */
static double rounded(double value)
{
    char text[32];

    snprintf(text, sizeof(text), "%.4g", value);
    return strtod(text, NULL);
}

static json_t *extent_json(const struct extent *extent)
{
    if (extent->measured_ns == 0)
        return json_null();
    return json_pack("[fff]", rounded(extent->min), rounded(extent->sum / extent->measured_ns),
                     rounded(extent->max));
}

static void flush(struct reducer *reducer)
{
    struct report_column *column = &reducer->column;

    if (column->end_ns == 0)
        return;

    json_t *row = json_pack("[ffIs?]", to_seconds(column->start_ns), to_seconds(column->end_ns),
                            (json_int_t)column->samples, column->gap[0] ? column->gap : NULL);
    for (size_t i = 0; i < reducer->metric_count; i++)
        json_array_append_new(row, extent_json(&column->metrics[i]));
    reducer->sink(row, reducer->to);
    memset(column, 0, sizeof(*column));
}

static bool is_too_long(const struct summary *summary)
{
    return summary->samples + summary->gap_count > OVERVIEW_COLUMNS;
}

void columns_of_overview(struct capture_reader *reader, const struct summary *summary,
                         column_sink *sink, FILE *to)
{
    struct reducer reducer = {
        .metric_count = summary->header->metric_count, .sink = sink, .to = to};
    int64_t length_ns = summary->end_ns - summary->start_ns;
    int64_t width_ns = is_too_long(summary) ? length_ns / OVERVIEW_COLUMNS + 1 : 0;
    struct capture_entry entry;
    struct timeline timeline;

    for (timeline_start(&timeline, reader); !ferror(to) && timeline_next(&timeline, &entry);) {
        /* Where there are very many gaps, a short one only marks the column that it falls in. */
        bool apart = entry.gap != NULL &&
                     (summary->gap_count <= MOST_EXACT_GAPS || entry_ns(&entry) >= width_ns);
        if (apart)
            flush(&reducer);
        add(&reducer, &entry);
        if (apart || entry.end_ns - reducer.column.start_ns >= width_ns)
            flush(&reducer);
    }
    flush(&reducer);
}

/* The metric that best shows work starting and stopping. */
static size_t activity_metric(const struct capture_header *header)
{
    int at = capture_find_role(header, "sm");

    if (at < 0)
        at = capture_find_role(header, "graphics");
    return at >= 0 ? (size_t)at : header->metric_count - 1;
}

/* The number of entries before the liveliest stretch. */
static int64_t find_close_up(struct capture_reader *reader)
{
    size_t metric = activity_metric(capture_header(reader));
    double previous = NAN, change = 0, most = -1;
    int64_t seen = 0, best = 0;
    struct capture_entry entry;
    struct timeline timeline;

    for (timeline_start(&timeline, reader); timeline_next(&timeline, &entry);) {
        double value = entry.gap != NULL ? NAN : entry.values[metric];
        change += isnan(value - previous) ? 0 : fabs(value - previous);
        previous = value;
        if (++seen % CLOSE_UP_ENTRIES != 0)
            continue;
        if (change > most) {
            most = change;
            best = seen - CLOSE_UP_ENTRIES;
        }
        change = 0;
    }
    return best;
}

void columns_of_close_up(struct capture_reader *reader, column_sink *sink, FILE *to)
{
    struct reducer reducer = {
        .metric_count = capture_header(reader)->metric_count, .sink = sink, .to = to};
    int64_t first = find_close_up(reader);
    struct capture_entry entry;
    struct timeline timeline;

    timeline_start(&timeline, reader);
    for (int64_t at = 0; at < first + CLOSE_UP_ENTRIES && timeline_next(&timeline, &entry); at++) {
        if (at >= first) {
            add(&reducer, &entry);
            flush(&reducer);
        }
    }
}
