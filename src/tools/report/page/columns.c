#include "tools/report/page/columns.h"

#include "tools/report/page/excerpt.h"
#include "tools/report/page/numbers.h"

#include <string.h>

enum {
    JOINED_COLUMNS = 8192, /* over the whole run */
    MOST_EXACT_GAPS = 1024,
    MOST_NUMBERS = 3000000, /* of single samples, for all GPUs together */
    COLUMN_HEAD = 4,
    KEPT_BITS = 14, /* of a value: more than a plot shows, and few enough to keep the page small */
};

struct extent {
    double min, max, sum, measured_ns;
};

struct report_column {
    int64_t start_ns, end_ns, samples;
    size_t gap;
    struct extent metrics[CAPTURE_MAX_METRICS];
};

struct reducer {
    struct report_column column; /* empty while its end is 0 */
    const struct summary *summary;
    struct number_writer *numbers;
    int64_t written_ns;
};

static void add(struct reducer *reducer, const struct capture_entry *entry)
{
    struct report_column *column = &reducer->column;

    if (column->end_ns == 0)
        column->start_ns = entry->start_ns;
    column->end_ns = entry->end_ns;
    if (entry->gap != NULL) {
        const struct summary *summary = reducer->summary;
        for (column->gap = 1; column->gap < summary->gap_reasons; column->gap++) {
            if (strcmp(summary->gaps[column->gap - 1].reason, entry->gap) == 0)
                break;
        }
        return;
    }
    column->samples++;
    for (size_t i = 0; i < reducer->summary->header->metric_count; i++) {
        struct extent *extent = &column->metrics[i];
        double value = entry->values[i];
        if (isnan(value))
            continue;
        extent->min = extent->measured_ns > 0 && extent->min < value ? extent->min : value;
        extent->max = extent->measured_ns > 0 && extent->max > value ? extent->max : value;
        extent->sum += value * (double)entry_ns(entry);
        extent->measured_ns += (double)entry_ns(entry);
    }
}

static double rounded(const struct extent *extent, double value)
{
    int exponent;
    double digits = round(ldexp(frexp(value, &exponent), KEPT_BITS));

    return extent->measured_ns > 0 ? ldexp(digits, exponent - KEPT_BITS) : NAN;
}

static void flush(struct reducer *reducer)
{
    struct report_column *column = &reducer->column;
    struct number_writer *numbers = reducer->numbers;

    if (column->end_ns == 0)
        return;
    numbers_add(numbers, (double)(column->start_ns - reducer->written_ns));
    numbers_add(numbers, (double)(column->end_ns - column->start_ns));
    numbers_add(numbers, (double)column->samples);
    numbers_add(numbers, (double)column->gap);
    for (size_t i = 0; i < reducer->summary->header->metric_count && column->samples > 0; i++) {
        const struct extent *extent = &column->metrics[i];
        numbers_add(numbers, rounded(extent, extent->min));
        if (column->samples > 1) {
            numbers_add(numbers, rounded(extent, extent->sum / extent->measured_ns));
            numbers_add(numbers, rounded(extent, extent->max));
        }
    }
    reducer->written_ns = column->end_ns;
    memset(column, 0, sizeof(*column));
}

void columns_write(const struct capture_report *report, const struct summary *summary, FILE *to)
{
    struct reducer reducer = {.summary = summary, .numbers = numbers_begin(to)};
    int64_t width_ns = (summary->end_ns - summary->start_ns) / JOINED_COLUMNS + 1;
    size_t most = MOST_NUMBERS / report->gpu_count / (COLUMN_HEAD + summary->header->metric_count);
    struct capture_entry entry;
    struct timeline timeline;
    struct excerpt excerpt;

    excerpt_init(&excerpt, summary->analysis, summary->samples + summary->gap_count, (int64_t)most);
    capture_select_gpu(report->reader, (size_t)summary->position);
    for (timeline_start(&timeline, report->reader);
         !ferror(to) && timeline_next(&timeline, &entry);) {
        /* Where there are very many gaps, a short one only marks the column that it falls in. */
        bool apart = excerpt_keeps(&excerpt, entry.end_ns) ||
                     (entry.gap != NULL &&
                      (summary->gap_count <= MOST_EXACT_GAPS || entry_ns(&entry) >= width_ns));
        if (apart)
            flush(&reducer);
        add(&reducer, &entry);
        if (apart || entry.end_ns - reducer.column.start_ns >= width_ns)
            flush(&reducer);
    }
    flush(&reducer);
    numbers_end(reducer.numbers);
}
