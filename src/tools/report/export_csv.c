#include "tools/report/exports.h"

#include "base/clock.h"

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

static void write_heading(const struct capture_header *header, FILE *to)
{
    fputs("start_seconds,end_seconds,simulated,gap", to);
    for (size_t i = 0; i < header->metric_count; i++) {
        const struct capture_metric *metric = &header->metrics[i];
        char title[sizeof(*metric)];
        snprintf(title, sizeof(title), metric->unit[0] != '\0' ? "%s (%s)" : "%s%s", metric->name,
                 metric->unit);
        fputc(',', to);
        write_text(to, title);
    }
    fputc('\n', to);
}

static void write_seconds(FILE *to, int64_t time_ns)
{
    fprintf(to, "%" PRId64 ".%09" PRId64 ",", time_ns / SECOND, time_ns % SECOND);
}

void export_csv(struct capture_reader *reader, const struct summary *summary, FILE *to)
{
    const struct capture_header *header = summary->header;
    struct capture_entry entry;
    struct timeline timeline;

    write_heading(header, to);
    for (timeline_start(&timeline, reader); !ferror(to) && timeline_next(&timeline, &entry);) {
        write_seconds(to, entry.start_ns);
        write_seconds(to, entry.end_ns);
        fputs(header->simulated ? "1," : "0,", to);
        if (entry.gap != NULL)
            write_text(to, entry.gap);
        for (size_t i = 0; i < header->metric_count; i++) {
            fputc(',', to);
            if (entry.gap == NULL && !isnan(entry.values[i]))
                fprintf(to, "%.7g", entry.values[i]);
        }
        fputc('\n', to);
    }
}
