#include "tools/capture/writer_state.h"

#include "tools/capture/facts.h"
#include "tools/capture/ordered_vfs.h"

#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BUSY_TIMEOUT_MS = 5000
};

/* A page of 4 KiB is written whole or not at all, however the process dies. */
static const char schema[] =
    "PRAGMA page_size = 4096; PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF;"
    "PRAGMA auto_vacuum = NONE; PRAGMA cache_spill = OFF; PRAGMA cache_size = 64; BEGIN;"
    "CREATE TABLE facts (key TEXT NOT NULL, value);"
    "CREATE TABLE metrics (gpu INTEGER, name TEXT, unit TEXT, role TEXT);"
    "CREATE TABLE timeline (id INTEGER PRIMARY KEY, gpu INTEGER, start_ns INTEGER NOT NULL,"
    " end_ns INTEGER NOT NULL, gap TEXT, samples BLOB);"
    "CREATE TABLE names (id INTEGER PRIMARY KEY, text TEXT, parent INTEGER);"
    "CREATE TABLE processes (id INTEGER PRIMARY KEY, gpu, seen_ns, pid, rank, name TEXT);"
    "CREATE TABLE events (id INTEGER PRIMARY KEY, gpu INTEGER, start_ns INTEGER, events BLOB);"
    "CREATE TABLE notes (gpu, at_ns, topic TEXT, text TEXT);"
    "CREATE TABLE exact (gpu, call, is_range, process, name, metric, unit, passes, value REAL);"
    "CREATE TABLE gpus (id INTEGER PRIMARY KEY";

static void check(struct capture_writer *writer, int result)
{
    int error = errno; /* SQLite's own copy does not outlast its rollback */

    if (result != SQLITE_OK && result != SQLITE_DONE)
        reason_set(&writer->failure, STATUS_ERROR, "cannot write the capture: %s",
                   result == SQLITE_IOERR && error != 0 ? strerror(error)
                                                        : sqlite3_errmsg(writer->db));
}

static bool has_failed(const struct capture_writer *writer)
{
    return writer->failure.status != STATUS_OK;
}

static void run(struct capture_writer *writer, const struct buffer *bytes, const char *format,
                va_list arguments)
{
    char *sql = has_failed(writer) ? NULL : sqlite3_vmprintf(format, arguments);
    sqlite3_stmt *insert = NULL;

    errno = 0;
    if (sql != NULL && bytes == NULL)
        check(writer, sqlite3_exec(writer->db, sql, NULL, NULL, NULL));
    else if (sql != NULL)
        check(writer, sqlite3_prepare_v2(writer->db, sql, -1, &insert, NULL));
    else if (!has_failed(writer))
        check(writer, SQLITE_NOMEM);
    if (insert != NULL) {
        sqlite3_bind_blob(insert, 1, bytes->data, (int)bytes->length, SQLITE_STATIC);
        check(writer, sqlite3_step(insert));
    }
    sqlite3_finalize(insert);
    sqlite3_free(sql);
}

void writer_execute(struct capture_writer *writer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    run(writer, NULL, format, arguments);
    va_end(arguments);
}

void writer_insert_block(struct capture_writer *writer, struct buffer *bytes, const char *format,
                         ...)
{
    va_list arguments;

    va_start(arguments, format);
    run(writer, bytes, format, arguments);
    va_end(arguments);
    buffer_clear(bytes);
    writer->has_data = true;
}

/* Unlocks the writer. */
static enum status outcome(struct capture_writer *writer, struct reason *why)
{
    enum status status = writer->failure.status;

    if (status != STATUS_OK)
        *why = writer->failure;
    writer->failure_is_told = status != STATUS_OK;
    pthread_mutex_unlock(&writer->lock);
    return status;
}

/* A comma and the value. */
static void add_value(struct buffer *sql, const struct fact *fact,
                      const struct capture_header *header)
{
    const void *value = (const char *)header + fact->offset;
    char *text = fact->text_size > 0
                     ? sqlite3_mprintf(", %Q", value)
                     : sqlite3_mprintf(", %lld", (long long)*(const int64_t *)value);

    buffer_add(sql, text ? text : ", NULL");
    sqlite3_free(text);
}

static void write_header(struct capture_writer *writer, const struct capture_header *header)
{
    struct buffer sql = {0};

    buffer_add(&sql, schema);
    for (size_t i = 0; i < ARRAY_LEN(gpu_facts); i++)
        buffer_printf(&sql, ", %s", gpu_facts[i].key);
    for (size_t i = 0; i < ARRAY_LEN(run_facts); i++) {
        buffer_printf(&sql, "); INSERT INTO facts VALUES ('%s'", run_facts[i].key);
        add_value(&sql, &run_facts[i], header);
    }
    writer_execute(writer, "%s); PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT",
                   sql.data, CAPTURE_APPLICATION_ID, CAPTURE_VERSION);
    buffer_free(&sql);
}

static void open_database(struct capture_writer *writer, const char *path)
{
    struct buffer name = {0};

    /* Otherwise SQLite gives "file:..." and ":memory:" meanings of its own. */
    buffer_printf(&name, "%s%s", path[0] == '/' ? "" : "./", path);
    check(writer,
          sqlite3_open_v2(name.data, &writer->db, SQLITE_OPEN_READWRITE, ordered_vfs_name()));
    buffer_free(&name);
    sqlite3_busy_timeout(writer->db, BUSY_TIMEOUT_MS);
}

static void writer_free(struct capture_writer *writer)
{
    sqlite3_close(writer->db);
    for (size_t i = 0; i < writer->gpu_count; i++)
        buffer_free(&writer->blocks[i].bytes);
    buffer_free(&writer->events);
    text_map_free(&writer->names);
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
    pthread_mutex_init(&writer->lock, NULL);
    writer->failure.status = STATUS_OK;
    open_database(writer, writer->file.path);
    write_header(writer, header);
    if (has_failed(writer)) {
        *why = writer->failure;
        unlink(writer->file.path);
        writer_free(writer);
        return why->status;
    }
    *out = writer;
    return STATUS_OK;
}

int capture_add_gpu(struct capture_writer *writer, const struct capture_header *header)
{
    struct buffer values = {0};

    pthread_mutex_lock(&writer->lock);
    int gpu = (int)writer->gpu_count++;
    writer->blocks[gpu].metric_count = header->metric_count;
    for (size_t i = 0; i < header->metric_count; i++) {
        const struct capture_metric *metric = &header->metrics[i];
        writer_execute(writer, "INSERT INTO metrics VALUES (%d, %Q, %Q, %Q)", gpu, metric->name,
                       metric->unit, metric->role);
    }
    /* This row comes last, so that a GPU is never seen with only some of its metrics. */
    for (size_t i = 0; i < ARRAY_LEN(gpu_facts); i++)
        add_value(&values, &gpu_facts[i], header);
    writer_execute(writer, "INSERT INTO gpus VALUES (%d%s)", gpu, values.data);
    pthread_mutex_unlock(&writer->lock);
    buffer_free(&values);
    return gpu;
}

static void flush_samples(struct capture_writer *writer, int gpu)
{
    struct sample_block *block = &writer->blocks[gpu];

    if (block->count > 0)
        writer_insert_block(writer, &block->bytes,
                            "INSERT INTO timeline VALUES (NULL, %d, %lld, %lld, NULL, ?)", gpu,
                            (long long)block->start_ns, (long long)block->position_ns);
    block->count = 0;
}

static void replace_old(struct capture_writer *writer)
{
    if (writer->has_data && !has_failed(writer) && destination_is_draft(&writer->file) &&
        !writer->keeps_old)
        destination_replace_old(&writer->file, &writer->failure);
}

enum status capture_flush(struct capture_writer *writer, struct reason *why)
{
    pthread_mutex_lock(&writer->lock);
    for (size_t gpu = 0; gpu < writer->gpu_count; gpu++)
        flush_samples(writer, (int)gpu);
    writer_flush_events(writer);
    replace_old(writer);
    return outcome(writer, why);
}

void capture_keep_old(struct capture_writer *writer, bool keeps)
{
    pthread_mutex_lock(&writer->lock);
    writer->keeps_old = keeps;
    pthread_mutex_unlock(&writer->lock);
}

bool capture_is_draft(const struct capture_writer *writer)
{
    return destination_is_draft(&writer->file);
}

static void append_sample(struct sample_block *block, const struct capture_entry *entry)
{
    uint32_t words[CAPTURE_TIME_WORDS + CAPTURE_MAX_METRICS];

    if (block->count++ == 0)
        block->start_ns = block->position_ns = entry->start_ns;
    words[0] = htole32((uint32_t)(entry->start_ns - block->position_ns));
    words[1] = htole32((uint32_t)(entry->end_ns - entry->start_ns));
    for (size_t i = 0; i < block->metric_count; i++) {
        float value = (float)entry->values[i];
        uint32_t bits;
        memcpy(&bits, &value, sizeof(bits));
        words[CAPTURE_TIME_WORDS + i] = htole32(bits);
    }
    buffer_append(&block->bytes, words,
                  (CAPTURE_TIME_WORDS + block->metric_count) * CAPTURE_WORD_BYTES);
    block->position_ns = entry->end_ns;
}

enum status capture_add(struct capture_writer *writer, int gpu, const struct capture_entry *entry,
                        struct reason *why)
{
    struct sample_block *block = &writer->blocks[gpu];

    pthread_mutex_lock(&writer->lock);
    if (entry->gap != NULL || block->count == CAPTURE_BLOCK_SAMPLES ||
        entry->start_ns - block->position_ns > UINT32_MAX) {
        flush_samples(writer, gpu);
        replace_old(writer);
    }
    if (entry->gap != NULL)
        writer_execute(writer, "INSERT INTO timeline VALUES (NULL, %d, %lld, %lld, %Q, NULL)", gpu,
                       (long long)entry->start_ns, (long long)entry->end_ns, entry->gap);
    else
        append_sample(block, entry);
    return outcome(writer, why);
}

enum status capture_finish(struct capture_writer *writer, const struct capture_ending *ending,
                           struct reason *why)
{
    bool flushed = writer->failure_is_told || capture_flush(writer, why) == STATUS_OK;

    /* All the facts together fit in the table's first page. */
    writer->failure.status = STATUS_OK;
    writer_execute(writer,
                   "PRAGMA synchronous = FULL; INSERT INTO facts VALUES "
                   "('clean', %d), ('end_cause', %Q), ('exit_status', %d)",
                   flushed && ending->clean, flushed ? ending->cause : why->text,
                   ending->exit_status);
    bool ended = !has_failed(writer);

    if (flushed && !ended)
        *why = writer->failure;
    if (capture_is_draft(writer))
        unlink(writer->file.path);
    writer_free(writer);
    return flushed && ended ? STATUS_OK : why->status;
}
