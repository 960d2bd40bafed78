#include "tools/capture/writer.h"

#include "base/buffer.h"
#include "tools/capture/destination.h"
#include "tools/capture/facts.h"
#include "tools/capture/ordered_vfs.h"

#include <endian.h>
#include <errno.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BUSY_TIMEOUT_MS = 5000
};

struct capture_writer {
    struct destination file;
    bool keeps_old;
    sqlite3 *db;
    sqlite3_stmt *insert;
    size_t metric_count;
    struct buffer block;
    size_t block_samples;
    int64_t block_start_ns, position_ns;
};

/* A page of 4 KiB is written whole or not at all, however the process dies. */
static const char schema[] =
    "PRAGMA page_size = 4096; PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF;"
    "PRAGMA auto_vacuum = NONE; PRAGMA cache_spill = OFF; PRAGMA cache_size = 64; BEGIN;"
    "CREATE TABLE facts (key TEXT NOT NULL, value);"
    "CREATE TABLE metrics (position INTEGER PRIMARY KEY, name TEXT, unit TEXT, role TEXT);"
    "CREATE TABLE timeline (id INTEGER PRIMARY KEY, start_ns INTEGER NOT NULL,"
    " end_ns INTEGER NOT NULL, gap TEXT, samples BLOB);";

static enum status check(const struct capture_writer *writer, int result, struct reason *why)
{
    int error = errno; /* SQLite's own copy does not outlast its rollback */

    if (result == SQLITE_OK || result == SQLITE_DONE)
        return STATUS_OK;
    return reason_set(why, STATUS_ERROR, "cannot write the capture: %s",
                      result == SQLITE_IOERR && error != 0 ? strerror(error)
                                                           : sqlite3_errmsg(writer->db));
}

/* With SQLite's formats, of which %Q quotes text. */
static int execute(struct capture_writer *writer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);

    int result = sql ? sqlite3_exec(writer->db, sql, NULL, NULL, NULL) : SQLITE_NOMEM;
    sqlite3_free(sql);
    return result;
}

static int write_header(struct capture_writer *writer, const struct capture_header *header)
{
    int result = execute(writer, "%s PRAGMA application_id = %d; PRAGMA user_version = %d", schema,
                         CAPTURE_APPLICATION_ID, CAPTURE_VERSION);

    for (size_t i = 0; i < ARRAY_LEN(header_facts) && result == SQLITE_OK; i++) {
        const struct fact *fact = &header_facts[i];
        const void *value = (const char *)header + fact->offset;
        result = fact->text_size > 0
                     ? execute(writer, "INSERT INTO facts VALUES (%Q, %Q)", fact->key, value)
                     : execute(writer, "INSERT INTO facts VALUES (%Q, %lld)", fact->key,
                               (long long)*(const int64_t *)value);
    }
    for (size_t i = 0; i < header->metric_count && result == SQLITE_OK; i++) {
        const struct capture_metric *metric = &header->metrics[i];
        result = execute(writer, "INSERT INTO metrics VALUES (%d, %Q, %Q, %Q)", (int)i,
                         metric->name, metric->unit, metric->role);
    }
    return result == SQLITE_OK ? execute(writer, "COMMIT") : result;
}

static int open_database(struct capture_writer *writer, const char *path,
                         const struct capture_header *header)
{
    struct buffer name = {0};

    /* Otherwise SQLite gives "file:..." and ":memory:" meanings of its own. */
    buffer_printf(&name, "%s%s", path[0] == '/' ? "" : "./", path);
    int result = sqlite3_open_v2(name.data, &writer->db, SQLITE_OPEN_READWRITE, ordered_vfs_name());
    buffer_free(&name);
    if (result == SQLITE_OK)
        result = write_header(writer, header);
    if (result != SQLITE_OK)
        return result;
    sqlite3_busy_timeout(writer->db, BUSY_TIMEOUT_MS);
    return sqlite3_prepare_v2(writer->db, "INSERT INTO timeline VALUES (NULL, ?, ?, ?, ?)", -1,
                              &writer->insert, NULL);
}

static void writer_free(struct capture_writer *writer)
{
    sqlite3_finalize(writer->insert);
    sqlite3_close(writer->db);
    buffer_free(&writer->block);
    free(writer);
}

enum status capture_create(const char *path, bool replace, const struct capture_header *header,
                           struct capture_writer **out, struct reason *why)
{
    struct capture_writer *writer = xcalloc(1, sizeof(*writer));
    bool has_arguments = header->command[0] != '\0' && !header->command_is_short;
    mode_t mode = has_arguments ? S_IRUSR | S_IWUSR : DEFFILEMODE;

    *out = NULL;
    if (destination_create(&writer->file, path, replace, mode, why) != STATUS_OK) {
        writer_free(writer);
        return why->status;
    }
    writer->metric_count = header->metric_count;
    if (check(writer, open_database(writer, writer->file.path, header), why) != STATUS_OK) {
        unlink(writer->file.path);
        writer_free(writer);
        return why->status;
    }
    *out = writer;
    return STATUS_OK;
}

static enum status insert_row(struct capture_writer *writer, int64_t start_ns, int64_t end_ns,
                              const char *gap, struct reason *why)
{
    sqlite3_bind_int64(writer->insert, 1, start_ns);
    sqlite3_bind_int64(writer->insert, 2, end_ns);
    sqlite3_bind_text(writer->insert, 3, gap, -1, SQLITE_STATIC);
    sqlite3_bind_blob(writer->insert, 4, gap ? NULL : writer->block.data, (int)writer->block.length,
                      SQLITE_STATIC);
    errno = 0;

    enum status status = check(writer, sqlite3_step(writer->insert), why);
    sqlite3_reset(writer->insert);
    buffer_clear(&writer->block);
    writer->block_samples = 0;
    return status;
}

enum status capture_flush(struct capture_writer *writer, struct reason *why)
{
    if (writer->block_samples == 0)
        return STATUS_OK;
    if (insert_row(writer, writer->block_start_ns, writer->position_ns, NULL, why) != STATUS_OK)
        return why->status;
    if (!destination_is_draft(&writer->file) || writer->keeps_old)
        return STATUS_OK;
    return destination_replace_old(&writer->file, why);
}

void capture_keep_old(struct capture_writer *writer)
{
    writer->keeps_old = true;
}

bool capture_is_draft(const struct capture_writer *writer)
{
    return destination_is_draft(&writer->file);
}

static void append_sample(struct capture_writer *writer, const struct capture_entry *entry)
{
    uint32_t words[CAPTURE_TIME_WORDS + CAPTURE_MAX_METRICS];

    if (writer->block_samples++ == 0)
        writer->block_start_ns = writer->position_ns = entry->start_ns;
    words[0] = htole32((uint32_t)(entry->start_ns - writer->position_ns));
    words[1] = htole32((uint32_t)(entry->end_ns - entry->start_ns));
    for (size_t i = 0; i < writer->metric_count; i++) {
        float value = (float)entry->values[i];
        uint32_t bits;
        memcpy(&bits, &value, sizeof(bits));
        words[CAPTURE_TIME_WORDS + i] = htole32(bits);
    }
    buffer_append(&writer->block, words,
                  (CAPTURE_TIME_WORDS + writer->metric_count) * CAPTURE_WORD_BYTES);
    writer->position_ns = entry->end_ns;
}

enum status capture_add(struct capture_writer *writer, const struct capture_entry *entry,
                        struct reason *why)
{
    bool ends_block = entry->gap != NULL || writer->block_samples == CAPTURE_BLOCK_SAMPLES ||
                      entry->start_ns - writer->position_ns > UINT32_MAX;

    if (ends_block && capture_flush(writer, why) != STATUS_OK)
        return why->status;
    if (entry->gap != NULL)
        return insert_row(writer, entry->start_ns, entry->end_ns, entry->gap, why);
    append_sample(writer, entry);
    return STATUS_OK;
}

enum status capture_finish(struct capture_writer *writer, const struct capture_ending *ending,
                           struct reason *why)
{
    struct reason later;
    bool flushed = capture_flush(writer, why) == STATUS_OK;
    /* All the facts together fit in the table's first page. */
    int result =
        execute(writer,
                "PRAGMA synchronous = FULL; INSERT INTO facts VALUES "
                "('clean', %d), ('end_cause', %Q), ('exit_status', %d)",
                flushed && ending->clean, flushed ? ending->cause : why->text, ending->exit_status);
    bool ended = check(writer, result, flushed ? why : &later) == STATUS_OK;

    if (capture_is_draft(writer))
        unlink(writer->file.path);
    writer_free(writer);
    return flushed && ended ? STATUS_OK : why->status;
}
