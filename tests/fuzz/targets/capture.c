/*
 * A capture, read and reported in every form. Byte changes to a whole file would test little but
 * SQLite, so the rows are built from the input: lines of cells separated by '|', where the first
 * names the table. A block's samples are the words of its last cell. A line "patch|OFFSET|BYTES"
 * then overwrites part of the file. An input that begins with '+' is of version 2: a line
 * "+TABLE|CELL|..." is a row, and a cell that begins with '#' is the numbers of a block of events,
 * or with '~' of samples.
 */
#include "surroundings.h"
#include "tools/report/exports/exports.h"
#include "tools/report/json/json.h"
#include "tools/report/text/text.h"

#include <math.h>
#include <sqlite3.h>

enum {
    MAX_CELLS = 6,
    MAX_PATCHES = 4,
    MAX_BLOCK_BYTES = 8192,
};

struct patch {
    size_t offset;
    const char *bytes;
};

/* "7" is an integer, "7.5" or "nan" a float, and "*3" repeats all the words so far. */
static void bind_samples(sqlite3_stmt *insert, int column, char *words)
{
    uint32_t block[MAX_BLOCK_BYTES / sizeof(uint32_t)];
    size_t count = 0;

    for (char *word; count < ARRAY_LEN(block) && (word = strsep(&words, " ")) != NULL;) {
        float real = strtof(word, NULL);
        if (word[0] == '*') {
            size_t round = count, wanted = round * (uint16_t)strtoul(word + 1, NULL, 10);
            for (; count < wanted && count < ARRAY_LEN(block); count++)
                block[count] = block[count - round];
        } else if (strpbrk(word, ".en") != NULL) {
            memcpy(&block[count++], &real, sizeof(real));
        } else {
            block[count++] = (uint32_t)strtoul(word, NULL, 10);
        }
    }
    sqlite3_bind_blob(insert, column, block, (int)(count * sizeof(*block)), SQLITE_TRANSIENT);
}

static void add_row(sqlite3 *db, char **cells)
{
    const char *sql = cells[0][0] == 'f' ? "INSERT INTO facts VALUES (?, ?)"
                      : cells[0][0] == 'm'
                          ? "INSERT INTO metrics (name, unit, role) VALUES (?, ?, ?)"
                          : "INSERT INTO timeline (id, start_ns, end_ns, gap, samples) "
                            "VALUES (?, ?, ?, ?, ?)";
    sqlite3_stmt *insert;

    REQUIRE(sqlite3_prepare_v2(db, sql, -1, &insert, NULL) == SQLITE_OK);
    for (int i = 1; i < MAX_CELLS - 1; i++) {
        if (cells[i] != NULL && cells[i][0] != '\0')
            sqlite3_bind_text(insert, i, cells[i], -1, SQLITE_STATIC);
    }
    if (cells[MAX_CELLS - 1] != NULL)
        bind_samples(insert, MAX_CELLS - 1, cells[MAX_CELLS - 1]);
    sqlite3_step(insert);
    sqlite3_finalize(insert);
}

static void bind_events(sqlite3_stmt *insert, int column, char *words)
{
    uint8_t block[MAX_BLOCK_BYTES];
    size_t count = 0;

    for (char *word; count + 10 <= sizeof(block) && (word = strsep(&words, " ")) != NULL;) {
        uint64_t number = strtoull(word, NULL, 10);
        for (; number > 127; number >>= 7)
            block[count++] = (uint8_t)(number | 128);
        block[count++] = (uint8_t)number;
    }
    sqlite3_bind_blob(insert, column, block, (int)count, SQLITE_TRANSIENT);
}

static void add_named_row(sqlite3 *db, char *line)
{
    struct buffer sql = {0};
    sqlite3_stmt *insert;
    char *table = sqlite3_mprintf("%Q", strsep(&line, "|"));

    buffer_printf(&sql, "INSERT INTO %s VALUES (?", table);
    for (const char *at = line; at != NULL && (at = strchr(at, '|')) != NULL; at++)
        buffer_add(&sql, ", ?");
    buffer_add(&sql, ")");
    sqlite3_prepare_v2(db, sql.data, -1, &insert, NULL);
    for (int column = 1; insert != NULL && line != NULL; column++) {
        char *cell = strsep(&line, "|");
        if (cell[0] == '#')
            bind_events(insert, column, cell + 1);
        else if (cell[0] == '~')
            bind_samples(insert, column, cell + 1);
        else if (cell[0] != '\0')
            sqlite3_bind_text(insert, column, cell, -1, SQLITE_STATIC);
    }
    sqlite3_step(insert);
    sqlite3_finalize(insert);
    sqlite3_free(table);
    buffer_free(&sql);
}

static const char version_2[] =
    "PRAGMA user_version = 2; ALTER TABLE metrics ADD gpu INTEGER;"
    "ALTER TABLE timeline ADD gpu INTEGER; CREATE TABLE names (text, parent);"
    "CREATE TABLE gpus (gpu_index, gpu_name, gpu_uuid, chip, source, period_ns, omitted, sm_count,"
    " max_sm_hz, dram_bytes_per_s, compute_capability);"
    "CREATE TABLE processes (gpu, seen_ns, pid, rank, name); CREATE TABLE notes (gpu, at_ns, topic,"
    " text); CREATE TABLE events (gpu, start_ns, events);"
    "CREATE TABLE exact (gpu, call, is_range, process, name, metric, unit, passes, value)";

static void write_capture(const char *path, char *text)
{
    struct patch patches[MAX_PATCHES];
    size_t patch_count = 0;
    sqlite3_int64 size;
    sqlite3 *db;

    REQUIRE(sqlite3_open(":memory:", &db) == SQLITE_OK);
    sqlite3_exec(db,
                 "PRAGMA page_size = 512; PRAGMA application_id = 0x57475543;"
                 "PRAGMA user_version = 1; CREATE TABLE facts (key, value);"
                 "CREATE TABLE metrics (name, unit, role); CREATE TABLE timeline"
                 " (id INTEGER PRIMARY KEY, start_ns INTEGER, end_ns INTEGER, gap, samples)",
                 NULL, NULL, NULL);
    if (text[0] == '+')
        REQUIRE(sqlite3_exec(db, version_2, NULL, NULL, NULL) == SQLITE_OK);
    for (char *line; (line = strsep(&text, "\n")) != NULL;) {
        char *cells[MAX_CELLS];
        if (line[0] == '+') {
            add_named_row(db, line + 1);
            continue;
        }
        for (size_t i = 0; i < MAX_CELLS; i++)
            cells[i] = strsep(&line, "|");
        if (cells[0][0] == 'p' && cells[2] != NULL && patch_count < MAX_PATCHES)
            patches[patch_count++] = (struct patch){strtoul(cells[1], NULL, 10), cells[2]};
        else if (cells[1] != NULL)
            add_row(db, cells);
    }
    unsigned char *bytes = sqlite3_serialize(db, "main", &size, 0);
    for (size_t i = 0; i < patch_count; i++) {
        size_t at = patches[i].offset % (size_t)size;
        memcpy(bytes + at, patches[i].bytes, strnlen(patches[i].bytes, (size_t)size - at));
    }
    bytes[18] = bytes[19] = 1; /* a write-ahead log would leave more files behind */
    write_file(path, bytes, (size_t)size);
    sqlite3_free(bytes);
    sqlite3_close(db);
}

static int64_t count_entries(struct capture_reader *reader)
{
    struct capture_entry entry;
    struct timeline timeline;
    int64_t count = 0, position_ns = 0;

    for (timeline_start(&timeline, reader); timeline_next(&timeline, &entry); count++) {
        REQUIRE(entry.start_ns >= position_ns && entry.end_ns > entry.start_ns);
        REQUIRE(entry.gap == NULL || is_printable(entry.gap, ""));
        position_ns = entry.end_ns;
    }
    return count;
}

static void check_analysis(const struct run_analysis *analysis)
{
    int64_t position_ns = analysis->phases.whole.start_ns;
    double shares = 0;

    FOR_EACH(phase, analysis->phases.list) {
        REQUIRE(phase->span.start_ns == position_ns && phase->span.end_ns > position_ns);
        position_ns = phase->span.end_ns;
    }
    REQUIRE(position_ns == analysis->phases.whole.end_ns);
    for (enum time_use use = 0; use < USE_COUNT; use++)
        shares += analysis->breakdown.shares[use];
    REQUIRE(shares == 0 || fabs(shares - 1) < 1e-6);
    FOR_EACH(row, analysis->table.kernels) {
        const struct estimate *dram = &(*row)->activity[SIGNAL_DRAM];
        REQUIRE(dram->status == ESTIMATE_KNOWN ? dram->value >= 0 && dram->value <= 1
                                               : isnan(dram->value));
    }
}

static void check_summary(const struct capture_report *report)
{
    const struct summary *summary = report->gpus[0];
    json_t *json = report_json(report);

    REQUIRE(summary->covered_ns <= summary->end_ns - summary->start_ns);
    REQUIRE(json_is_object(json_object_get(json, "verdict")) && json_object_get(json, "rate_hz"));
    REQUIRE(json_array_size(json_object_get(json, "metrics")) == summary->header->metric_count);
    REQUIRE(json_object_get(json, "findings") && json_object_get(json, "kernels"));
    json_decref(json);
    check_analysis(summary->analysis);
    for (size_t i = 0; i < summary->header->metric_count; i++) {
        const struct distribution *values = &summary->metrics[i];
        double median = distribution_percentile(values, 50);
        REQUIRE(values->measured_ns == 0 ? isnan(median)
                                         : values->min <= median && median <= values->max);
    }
}

static void export_text(const struct capture_report *report, FILE *to)
{
    print_whole(report, DEFAULT_TOP, to);
    print_brief(report, DEFAULT_TOP, to);
    print_comparison(report, report, DEFAULT_TOP, to);
    export_kernel_csv(report, to);
}

static char *exported(export_function *export, const struct capture_report *report)
{
    char *text;
    size_t length;
    FILE *to = open_memstream(&text, &length);

    export(report, to);
    fclose(to);
    return text;
}

static int64_t occurrences(const char *text, char wanted)
{
    int64_t count = 0;

    for (; (text = strchr(text, wanted)) != NULL; text++)
        count++;
    return count;
}

static void check_reports(const struct capture_report *report)
{
    static int64_t tags; /* of the page itself: no capture may add one */
    const struct summary *summary = report->gpus[0];
    int64_t rows = 1 + summary->groups.range_count;
    char *text = exported(export_text, report), *csv = exported(export_csv, report);
    char *html = exported(export_html, report);
    char *trace = exported(export_trace, report);
    json_t *events = json_loads(trace, 0, NULL);

    check_summary(report);
    for (size_t i = 0; i < report->gpu_count; i++) {
        summary = report->gpus[i];
        capture_select_gpu(report->reader, i);
        REQUIRE(count_entries(report->reader) == summary->samples + summary->gap_count);
        rows += summary->samples + summary->gap_count + summary->groups.launch_count;
    }
    tags = tags != 0 ? tags : occurrences(html, '<');
    REQUIRE(is_printable(text, "\n"));
    REQUIRE((report_damage(report) != NULL || occurrences(csv, '\n') == rows) &&
            occurrences(csv, '"') % 2 == 0);
    REQUIRE(events != NULL && occurrences(html, '<') == tags);
    json_decref(events);
    free(text);
    free(csv);
    free(html);
    free(trace);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = text_of(data, size), path[64];
    struct capture_reader *reader;
    struct reason why;

    snprintf(path, sizeof(path), "%s/capture", scratch_folder());
    write_capture(path, text);
    if (capture_open(path, &reader, &why) == STATUS_OK) {
        size_t length = strlen(capture_header(reader)->command);
        capture_hide_arguments(reader);
        REQUIRE(strlen(capture_header(reader)->command) <= length + strlen("env"));
        struct capture_report *report;
        REQUIRE(report_open(path, &(struct report_choices){.gpu = REPORT_ALL_GPUS}, &report,
                            &why) == STATUS_OK);
        check_reports(report);
        report_close(report);
    } else {
        REQUIRE(reader == NULL && why.text[0] != '\0' && is_printable(why.text, ""));
    }
    capture_close(reader);
    unlink(path);
    free(text);
    return 0;
}
