#include "services/archive/table.h"

#include <string.h>
#include <zlib.h>

enum {
    APPLICATION_ID = 0x57474a42, /* "WGJB" */
    MAX_RECORD_MIB = 16,
    CHECKSUM_COLUMN = 3,
};

bool table_fail(sqlite3 *db, struct buffer *error)
{
    int code = sqlite3_errcode(db);

    if (code == SQLITE_TOOBIG)
        buffer_printf(error, "a record is larger than the limit of %d MiB", MAX_RECORD_MIB);
    else
        buffer_add(error, code == SQLITE_BUSY ? "another process is using it" : sqlite3_errmsg(db));
    return false;
}

bool table_execute(sqlite3 *db, const char *sql, struct buffer *error)
{
    return sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK || table_fail(db, error);
}

bool table_ask_number(sqlite3 *db, const char *sql, int *out, struct buffer *error)
{
    sqlite3_stmt *query = NULL;
    bool found = sqlite3_prepare_v2(db, sql, -1, &query, NULL) == SQLITE_OK &&
                 sqlite3_step(query) == SQLITE_ROW;

    *out = found ? sqlite3_column_int(query, 0) : table_fail(db, error);
    sqlite3_finalize(query);
    return found;
}

static bool make_table(sqlite3 *db, struct buffer *error)
{
    struct buffer sql = {0};

    buffer_printf(&sql,
                  "PRAGMA application_id = %d; PRAGMA user_version = %d;"
                  "CREATE TABLE records (kind TEXT NOT NULL, key TEXT NOT NULL,"
                  " body TEXT NOT NULL, checksum INTEGER NOT NULL, PRIMARY KEY (kind, key))",
                  APPLICATION_ID, FORMAT_VERSION);
    bool made = table_execute(db, sql.data, error);
    buffer_free(&sql);
    return made;
}

static int read_format(sqlite3 *db, struct buffer *error)
{
    int application, version, tables;

    if (!table_ask_number(db, "PRAGMA application_id", &application, error) ||
        !table_ask_number(db, "PRAGMA user_version", &version, error) ||
        !table_ask_number(db, "SELECT count(*) FROM sqlite_master", &tables, error))
        return 0;
    if (application == 0 && version == 0 && tables == 0)
        return make_table(db, error) ? FORMAT_VERSION : 0;
    if (application != APPLICATION_ID)
        buffer_add(error, "it is not a warpgauge job file");
    else if (version < FORMAT_WITHOUT_CHECKSUMS || version > FORMAT_VERSION)
        buffer_printf(error, "its format is version %d, and this warpgauge reads versions 1 to %d",
                      version, FORMAT_VERSION);
    else
        return version;
    return 0;
}

int table_lock(sqlite3 *db, struct buffer *error)
{
    if (sqlite3_db_readonly(db, "main") == 1) {
        buffer_add(error, "it is not writable");
        return 0;
    }
    /* Our schema has neither, and a stranger's could run for ever. */
    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_limit(db, SQLITE_LIMIT_LENGTH, MAX_RECORD_MIB * (int)MIB);
    if (!table_execute(db,
                       "PRAGMA locking_mode = EXCLUSIVE; PRAGMA cache_size = -256;"
                       "PRAGMA cell_size_check = ON; BEGIN EXCLUSIVE",
                       error))
        return 0;
    int format = read_format(db, error);
    return format != 0 && table_execute(db, "COMMIT", error) ? format : 0;
}

sqlite3_stmt *table_select(sqlite3 *db, int format, const char *rest)
{
    struct buffer sql = {0};
    sqlite3_stmt *query = NULL;

    buffer_printf(&sql, "SELECT kind, key, body%s FROM records %s",
                  format == FORMAT_WITHOUT_CHECKSUMS ? "" : ", checksum", rest);
    sqlite3_prepare_v2(db, sql.data, -1, &query, NULL);
    buffer_free(&sql);
    return query;
}

/* Each text with its NUL, so that a record cannot pass under another's name. */
static int64_t checksum_of(const struct row *row)
{
    const char *const texts[] = {row->kind, row->key, row->body};
    uLong sum = 0;

    for (size_t i = 0; i < ARRAY_LEN(texts); i++)
        sum = crc32(sum, (const Bytef *)texts[i], (uInt)strlen(texts[i]) + 1);
    return (int64_t)sum;
}

bool table_row(sqlite3_stmt *query, const struct record_kind *const *kinds, struct row *out)
{
    bool has_checksum = sqlite3_column_count(query) > CHECKSUM_COLUMN;

    out->kind = (const char *)sqlite3_column_text(query, 0);
    out->key = (const char *)sqlite3_column_text(query, 1);
    out->body = (const char *)sqlite3_column_text(query, 2);
    if (out->kind == NULL || out->key == NULL || out->body == NULL ||
        (has_checksum && sqlite3_column_int64(query, CHECKSUM_COLUMN) != checksum_of(out)))
        return false;
    const struct record_kind *kind = record_kind_named(kinds, out->kind);
    /* There are too many of those to parse, and each is checked when it is fetched. */
    return (has_checksum && kind != NULL && kind->is_fetched) ||
           record_is_sound(kind, out->key, out->body);
}

bool table_put(sqlite3 *db, const struct row *row, bool replace, struct buffer *error)
{
    const char *sql = row->body == NULL ? "DELETE FROM records WHERE kind = ? AND key = ?"
                      : replace         ? "INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?)"
                                        : "INSERT OR IGNORE INTO records VALUES (?, ?, ?, ?)";
    sqlite3_stmt *statement = NULL;

    if (sqlite3_prepare_v2(db, sql, -1, &statement, NULL) != SQLITE_OK)
        return table_fail(db, error);
    sqlite3_bind_text(statement, 1, row->kind, -1, SQLITE_STATIC);
    sqlite3_bind_text(statement, 2, row->key, -1, SQLITE_STATIC);
    if (row->body != NULL) {
        sqlite3_bind_text(statement, 3, row->body, -1, SQLITE_STATIC);
        sqlite3_bind_int64(statement, 4, checksum_of(row));
    }
    bool done = sqlite3_step(statement) == SQLITE_DONE || table_fail(db, error);
    sqlite3_finalize(statement);
    return done;
}
