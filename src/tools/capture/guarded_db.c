#include "tools/capture/guarded_db.h"

#include "base/text.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    LARGEST_TEXT_KIB = 64,
    LARGEST_BLOCK_KIB = 1024,
    LARGEST_SCHEMA_BYTES = 4096,
    STEPS_PER_CHECK = 1000,
    CHECKS_PER_QUERY = 20,
    BUSY_TIMEOUT_MS = 5000
};

bool capture_damaged(struct reason *why, const char *how)
{
    reason_set(why, STATUS_ERROR, "the capture is damaged: %s", how);
    text_make_printable(why->text);
    return false;
}

bool guarded_failed(const struct guarded_db *guarded, struct reason *why)
{
    int code = sqlite3_errcode(guarded->db);
    /* In the schema it comes as corruption, with the cause in its message. */
    bool too_big = strstr(sqlite3_errmsg(guarded->db), sqlite3_errstr(SQLITE_TOOBIG)) != NULL;

    if (code == SQLITE_NOTADB)
        reason_set(why, STATUS_ERROR, "it is not a warpgauge capture");
    else if (code == SQLITE_BUSY || code == SQLITE_IOERR || code == SQLITE_CANTOPEN)
        reason_set(why, STATUS_ERROR, "cannot read it: %s", sqlite3_errstr(code));
    else if (too_big)
        reason_set(why, STATUS_ERROR,
                   "it is past a limit: a block may have %d KiB, a text %d KiB and a definition "
                   "%d bytes",
                   LARGEST_BLOCK_KIB, LARGEST_TEXT_KIB, LARGEST_SCHEMA_BYTES);
    else if (guarded->steps_left < 0)
        reason_set(why, STATUS_ERROR,
                   "it has too many tables or facts: the limit is %d steps of SQLite for a query",
                   CHECKS_PER_QUERY * STEPS_PER_CHECK);
    else
        capture_damaged(why, sqlite3_errmsg(guarded->db));
    return false;
}

static int is_out_of_steps(void *context)
{
    struct guarded_db *guarded = context;

    return --guarded->steps_left < 0;
}

void guarded_renew(struct guarded_db *guarded)
{
    guarded->steps_left = CHECKS_PER_QUERY;
}

/* SQLite also opens the files beside it, and a FIFO among them would block for ever. */
static bool check_files(const char *path, struct reason *why)
{
    static const char *const suffixes[] = {"", "-journal", "-wal", "-shm"};
    char name[PATH_MAX + 16];
    struct stat file;

    for (size_t i = 0; i < ARRAY_LEN(suffixes); i++) {
        snprintf(name, sizeof(name), "%s%s", path, suffixes[i]);
        if (stat(name, &file) != 0 || S_ISREG(file.st_mode))
            continue;
        reason_set(why, STATUS_ERROR, "%s%s is not a regular file", i == 0 ? "it" : "its ",
                   suffixes[i]);
        return false;
    }
    return true;
}

static bool open_file(struct guarded_db *guarded, const char *path, struct reason *why)
{
    char full_path[PATH_MAX]; /* or SQLite would take "file:..." for a URI */

    if (!check_files(path, why))
        return false;
    if (realpath(path, full_path) == NULL) {
        reason_set(why, STATUS_ERROR, "%s", strerror(errno));
        return false;
    }
    if (!check_files(full_path, why))
        return false;
    if (sqlite3_open_v2(full_path, &guarded->db, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK)
        return true;
    reason_set(why, STATUS_ERROR, "%s", strerror(sqlite3_system_errno(guarded->db)));
    return false;
}

bool guarded_open(struct guarded_db *guarded, const char *path, struct reason *why)
{
    if (!open_file(guarded, path, why))
        return false;
    sqlite3 *db = guarded->db;

    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_drop_modules(db, NULL);
    sqlite3_limit(db, SQLITE_LIMIT_LENGTH, LARGEST_TEXT_KIB * 1024);
    sqlite3_limit(db, SQLITE_LIMIT_SQL_LENGTH, LARGEST_SCHEMA_BYTES);
    sqlite3_busy_timeout(db, BUSY_TIMEOUT_MS);
    sqlite3_progress_handler(db, STEPS_PER_CHECK, is_out_of_steps, guarded);
    guarded_renew(guarded);
    /* Otherwise the file's header chooses the size of the cache. */
    return sqlite3_exec(db, "PRAGMA cell_size_check = ON; BEGIN; PRAGMA cache_size = -2000", NULL,
                        NULL, NULL) == SQLITE_OK ||
           guarded_failed(guarded, why);
}

void guarded_close(struct guarded_db *guarded)
{
    sqlite3_close(guarded->db);
}

void guarded_begin_blocks(struct guarded_db *guarded)
{
    sqlite3_exec(guarded->db, "COMMIT", NULL, NULL, NULL);
    sqlite3_limit(guarded->db, SQLITE_LIMIT_LENGTH, LARGEST_BLOCK_KIB * 1024);
}

sqlite3_stmt *guarded_prepare(struct guarded_db *guarded, const char *sql, struct reason *why)
{
    sqlite3_stmt *query = NULL;

    guarded_renew(guarded);
    if (sqlite3_prepare_v2(guarded->db, sql, -1, &query, NULL) != SQLITE_OK)
        guarded_failed(guarded, why);
    return query;
}

void guarded_copy_text(sqlite3_stmt *row, int column, char *to, size_t size)
{
    const char *text = (const char *)sqlite3_column_text(row, column);

    text_copy(to, size, text ? text : "");
    text_make_printable(to);
}

bool guarded_select(struct guarded_db *guarded, const char *sql, const char *key, void *to,
                    size_t text_size, struct reason *why)
{
    sqlite3_stmt *query = guarded_prepare(guarded, sql, why);

    if (query == NULL)
        return false;
    if (key != NULL)
        sqlite3_bind_text(query, 1, key, -1, SQLITE_STATIC);
    int result = sqlite3_step(query);
    if (result == SQLITE_ROW && text_size > 0)
        guarded_copy_text(query, 0, to, text_size);
    else if (result == SQLITE_ROW)
        *(int64_t *)to = sqlite3_column_int64(query, 0);
    bool ok = result == SQLITE_ROW || result == SQLITE_DONE || guarded_failed(guarded, why);
    sqlite3_finalize(query);
    return ok;
}

bool guarded_check_table(struct guarded_db *guarded, const char *table, struct reason *why)
{
    enum {
        NAME = 1,
        GENERATED = 6
    };
    char sql[64];
    int result;

    snprintf(sql, sizeof(sql), "PRAGMA table_xinfo(%s)", table);
    sqlite3_stmt *column = guarded_prepare(guarded, sql, why);
    if (column == NULL)
        return false;
    while ((result = sqlite3_step(column)) == SQLITE_ROW &&
           sqlite3_column_int(column, GENERATED) == 0 &&
           sqlite3_stricmp((const char *)sqlite3_column_text(column, NAME), "rowid") != 0)
        continue;
    if (result == SQLITE_ROW)
        capture_damaged(why, "a column is computed, or is named rowid");
    else if (result != SQLITE_DONE)
        guarded_failed(guarded, why);
    sqlite3_finalize(column);
    return result == SQLITE_DONE;
}

bool guarded_walk(struct guarded_db *guarded, const struct row_walk *walk, void *context,
                  struct reason *why)
{
    char sql[512];
    size_t count = 0;
    int result;

    snprintf(sql, sizeof(sql), "SELECT %s FROM %s ORDER BY rowid", walk->columns, walk->table);
    sqlite3_stmt *row =
        guarded_check_table(guarded, walk->table, why) ? guarded_prepare(guarded, sql, why) : NULL;
    if (row == NULL)
        return false;
    while ((result = sqlite3_step(row)) == SQLITE_ROW && ++count <= walk->most_rows &&
           walk->take(context, row, why))
        guarded_renew(guarded);
    if (count > walk->most_rows)
        reason_set(why, STATUS_ERROR, "it has too many rows of %s: the limit is %zu", walk->table,
                   walk->most_rows);
    else if (result != SQLITE_ROW && result != SQLITE_DONE)
        guarded_failed(guarded, why);
    sqlite3_finalize(row);
    return result == SQLITE_DONE;
}
