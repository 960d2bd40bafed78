#include "capture/reader.h"

#include "base/text.h"
#include "capture/facts.h"

#include <endian.h>
#include <errno.h>
#include <math.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define LONGEST_CAPTURE_NS (INT64_C(1) << 58) /* nine years */

enum {
    LARGEST_ROW_BYTES = 1 << 20,
    LARGEST_SCHEMA_BYTES = 4096,
    BUSY_TIMEOUT_MS = 5000
};

struct capture_reader {
    sqlite3 *db;
    struct capture_header header;
    struct capture_ending ending;
    int64_t last_row, length_ns;

    sqlite3_stmt *next_row;
    int64_t row, position_ns, row_end_ns;
    struct buffer block;
    size_t block_offset;
    char gap[32];
    double values[CAPTURE_MAX_METRICS];
};

static bool damaged(struct reason *why, const char *how)
{
    reason_set(why, STATUS_ERROR, "the capture is damaged: %s", how);
    text_make_printable(why->text);
    return false;
}

static bool failed(const struct capture_reader *reader, struct reason *why)
{
    int code = sqlite3_errcode(reader->db);

    if (code == SQLITE_NOTADB)
        reason_set(why, STATUS_ERROR, "it is not a warpgauge capture");
    else if (code == SQLITE_BUSY || code == SQLITE_IOERR || code == SQLITE_CANTOPEN)
        reason_set(why, STATUS_ERROR, "cannot read it: %s", sqlite3_errstr(code));
    else
        damaged(why, sqlite3_errmsg(reader->db));
    return false;
}

static void copy_text(sqlite3_stmt *row, int column, char *to, size_t size)
{
    const char *text = (const char *)sqlite3_column_text(row, column);

    text_copy(to, size, text ? text : "");
    text_make_printable(to);
}

/* The first column of the first row, as text or as a number. With no row, *to is left alone. */
static bool select_one(struct capture_reader *reader, const char *sql, const char *key, void *to,
                       size_t text_size, struct reason *why)
{
    sqlite3_stmt *query = NULL;
    int result = sqlite3_prepare_v2(reader->db, sql, -1, &query, NULL);

    if (result == SQLITE_OK && key != NULL)
        result = sqlite3_bind_text(query, 1, key, -1, SQLITE_STATIC);
    if (result == SQLITE_OK)
        result = sqlite3_step(query);
    if (result == SQLITE_ROW && text_size > 0)
        copy_text(query, 0, to, text_size);
    else if (result == SQLITE_ROW)
        *(int64_t *)to = sqlite3_column_int64(query, 0);
    bool ok = result == SQLITE_ROW || result == SQLITE_DONE || failed(reader, why);
    sqlite3_finalize(query);
    return ok;
}

static bool select_number(struct capture_reader *reader, const char *sql, int64_t *to,
                          struct reason *why)
{
    return select_one(reader, sql, NULL, to, 0, why);
}

static bool read_fact(struct capture_reader *reader, const char *key, void *to, size_t text_size,
                      struct reason *why)
{
    return select_one(reader, "SELECT value FROM facts WHERE key = ?", key, to, text_size, why);
}

static bool check_identity(struct capture_reader *reader, struct reason *why)
{
    int64_t application = 0, version = 0;

    if (!select_number(reader, "PRAGMA application_id", &application, why) ||
        !select_number(reader, "PRAGMA user_version", &version, why))
        return false;
    if (application != CAPTURE_APPLICATION_ID || version < 1)
        reason_set(why, STATUS_ERROR, "it is not a warpgauge capture");
    else if (version > CAPTURE_VERSION)
        reason_set(why, STATUS_UNSUPPORTED,
                   "its format is version %d, and this warpgauge reads up to %d: use a newer one",
                   (int)version, CAPTURE_VERSION);
    else
        return true;
    return false;
}

static bool read_facts(struct capture_reader *reader, struct reason *why)
{
    struct capture_ending *ending = &reader->ending;
    int64_t clean = 0, exit_status = -1;

    for (size_t i = 0; i < ARRAY_LEN(header_facts); i++) {
        const struct fact *fact = &header_facts[i];
        if (!read_fact(reader, fact->key, (char *)&reader->header + fact->offset, fact->text_size,
                       why))
            return false;
    }
    if (!read_fact(reader, "clean", &clean, 0, why) ||
        !read_fact(reader, "exit_status", &exit_status, 0, why) ||
        !read_fact(reader, "end_cause", ending->cause, sizeof(ending->cause), why))
        return false;
    ending->clean = clean == 1;
    ending->exit_status = exit_status >= 0 && exit_status <= UINT8_MAX ? (int)exit_status : -1;
    if (reader->header.period_ns <= 0 || reader->header.period_ns > UINT32_MAX ||
        reader->header.started_ns < 0 || reader->header.started_ns > INT64_MAX - LONGEST_CAPTURE_NS)
        return damaged(why, "its period or start time is impossible");
    return true;
}

static bool read_metrics(struct capture_reader *reader, struct reason *why)
{
    struct capture_header *header = &reader->header;
    sqlite3_stmt *query = NULL;
    int result = sqlite3_prepare_v2(
        reader->db, "SELECT name, unit, role FROM metrics ORDER BY rowid", -1, &query, NULL);

    if (result != SQLITE_OK)
        return failed(reader, why);
    while ((result = sqlite3_step(query)) == SQLITE_ROW &&
           header->metric_count < CAPTURE_MAX_METRICS) {
        struct capture_metric *metric = &header->metrics[header->metric_count++];
        copy_text(query, 0, metric->name, sizeof(metric->name));
        copy_text(query, 1, metric->unit, sizeof(metric->unit));
        copy_text(query, 2, metric->role, sizeof(metric->role));
    }
    bool ok = result == SQLITE_DONE || result == SQLITE_ROW || failed(reader, why);
    sqlite3_finalize(query);
    if (ok && (result == SQLITE_ROW || header->metric_count == 0))
        return damaged(why, "it has no metrics, or too many");
    return ok;
}

static bool open_timeline(struct capture_reader *reader, struct reason *why)
{
    if (!select_number(reader, "SELECT max(rowid) FROM timeline", &reader->last_row, why) ||
        !select_number(reader, "SELECT end_ns FROM timeline ORDER BY rowid DESC LIMIT 1",
                       &reader->length_ns, why))
        return false;
    if (reader->length_ns < 0 || reader->length_ns > LONGEST_CAPTURE_NS)
        return damaged(why, "its length is impossible");
    /* A query for each row, so that no lock is kept from a running recorder. */
    return sqlite3_prepare_v2(reader->db,
                              "SELECT rowid, start_ns, end_ns, gap, samples FROM timeline "
                              "WHERE rowid > ? ORDER BY rowid LIMIT 1",
                              -1, &reader->next_row, NULL) == SQLITE_OK ||
           failed(reader, why);
}

static bool open_database(struct capture_reader *reader, const char *path, struct reason *why)
{
    struct stat file;
    char *full_path = realpath(path, NULL); /* or SQLite would take "file:..." for a URI */
    bool found = full_path != NULL && stat(full_path, &file) == 0;

    if (!found || !S_ISREG(file.st_mode)) {
        reason_set(why, STATUS_ERROR, "%s", found ? "it is not a regular file" : strerror(errno));
        free(full_path);
        return false;
    }
    int result = sqlite3_open_v2(full_path, &reader->db, SQLITE_OPEN_READONLY, NULL);
    free(full_path);
    if (result != SQLITE_OK) {
        reason_set(why, STATUS_ERROR, "%s", strerror(sqlite3_system_errno(reader->db)));
        return false;
    }
    /* A stranger's schema must not get to compute anything. */
    sqlite3_db_config(reader->db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(reader->db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_drop_modules(reader->db, NULL);
    sqlite3_limit(reader->db, SQLITE_LIMIT_LENGTH, LARGEST_ROW_BYTES);
    sqlite3_limit(reader->db, SQLITE_LIMIT_SQL_LENGTH, LARGEST_SCHEMA_BYTES);
    sqlite3_busy_timeout(reader->db, BUSY_TIMEOUT_MS);
    return sqlite3_exec(reader->db, "PRAGMA cell_size_check = ON; BEGIN", NULL, NULL, NULL) ==
               SQLITE_OK ||
           failed(reader, why);
}

enum status capture_open(const char *path, struct capture_reader **out, struct reason *why)
{
    struct capture_reader *reader = xcalloc(1, sizeof(*reader));

    *out = NULL;
    if (!open_database(reader, path, why) || !check_identity(reader, why) ||
        !read_facts(reader, why) || !read_metrics(reader, why) || !open_timeline(reader, why)) {
        capture_close(reader);
        return why->status;
    }
    sqlite3_exec(reader->db, "COMMIT", NULL, NULL, NULL);
    *out = reader;
    return STATUS_OK;
}

void capture_close(struct capture_reader *reader)
{
    if (reader == NULL)
        return;
    sqlite3_finalize(reader->next_row);
    sqlite3_close(reader->db);
    buffer_free(&reader->block);
    free(reader);
}

const struct capture_header *capture_header(const struct capture_reader *reader)
{
    return &reader->header;
}

const struct capture_ending *capture_ending(const struct capture_reader *reader)
{
    return &reader->ending;
}

int64_t capture_length_ns(const struct capture_reader *reader)
{
    return reader->length_ns;
}

int capture_find_role(const struct capture_header *header, const char *role)
{
    for (size_t i = 0; i < header->metric_count; i++) {
        if (strcmp(header->metrics[i].role, role) == 0)
            return (int)i;
    }
    return -1;
}

static bool take_row(struct capture_reader *reader, struct reason *why)
{
    sqlite3_stmt *row = reader->next_row;
    int64_t id = sqlite3_column_int64(row, 0), start_ns = sqlite3_column_int64(row, 1);
    const void *samples = sqlite3_column_blob(row, 4);
    size_t size = (size_t)sqlite3_column_bytes(row, 4);
    size_t sample_size = (CAPTURE_TIME_WORDS + reader->header.metric_count) * CAPTURE_WORD_BYTES;

    reader->row_end_ns = sqlite3_column_int64(row, 2);
    copy_text(row, 3, reader->gap, sizeof(reader->gap));
    if (id <= reader->row || start_ns < reader->position_ns || reader->row_end_ns <= start_ns ||
        reader->row_end_ns > reader->length_ns)
        return damaged(why, "its blocks are out of order");
    if (size % sample_size != 0 || (size == 0) != (reader->gap[0] != '\0'))
        return damaged(why, "a block has the wrong size");
    reader->row = id;
    reader->position_ns = start_ns;
    reader->block_offset = 0;
    buffer_clear(&reader->block);
    if (size > 0)
        buffer_append(&reader->block, samples, size);
    return true;
}

static bool load_row(struct capture_reader *reader, struct reason *why)
{
    sqlite3_bind_int64(reader->next_row, 1, reader->row);

    int result = sqlite3_step(reader->next_row);
    bool ok = result == SQLITE_ROW    ? take_row(reader, why)
              : result == SQLITE_DONE ? damaged(why, "a block is missing")
                                      : failed(reader, why);
    sqlite3_reset(reader->next_row);
    return ok;
}

static uint32_t take_word(struct capture_reader *reader)
{
    uint32_t word;

    memcpy(&word, reader->block.data + reader->block_offset, sizeof(word));
    reader->block_offset += sizeof(word);
    return le32toh(word);
}

static bool take_sample(struct capture_reader *reader, struct capture_entry *out,
                        struct reason *why)
{
    *out = (struct capture_entry){.values = reader->values};
    out->start_ns = reader->position_ns + take_word(reader);
    out->end_ns = reader->position_ns = out->start_ns + take_word(reader);
    for (size_t i = 0; i < reader->header.metric_count; i++) {
        uint32_t bits = take_word(reader);
        float value;
        memcpy(&value, &bits, sizeof(value));
        reader->values[i] = isfinite(value) ? value : NAN;
    }
    return (out->end_ns > out->start_ns && out->end_ns <= reader->row_end_ns) ||
           damaged(why, "a sample lies outside its block");
}

bool capture_next(struct capture_reader *reader, struct capture_entry *out, struct reason *why)
{
    why->status = STATUS_OK;
    if (reader->block_offset == reader->block.length) {
        if (reader->row >= reader->last_row || !load_row(reader, why))
            return false;
        if (reader->gap[0] != '\0') {
            *out = (struct capture_entry){
                .start_ns = reader->position_ns, .end_ns = reader->row_end_ns, .gap = reader->gap};
            reader->position_ns = reader->row_end_ns;
            return true;
        }
    }
    return take_sample(reader, out, why);
}

void capture_rewind(struct capture_reader *reader)
{
    reader->row = reader->position_ns = 0;
    reader->block_offset = 0;
    buffer_clear(&reader->block);
}
