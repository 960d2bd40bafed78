#include "jobs/database.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    APPLICATION_ID = 0x57474a42, /* "WGJB" */
    FORMAT_VERSION = 1,
    MAX_RECORD_MIB = 16,
    MAX_LOADED_RECORDS = 16384,
};

static bool fail(sqlite3 *db, struct buffer *error)
{
    int code = sqlite3_errcode(db);

    if (code == SQLITE_TOOBIG)
        buffer_printf(error, "a record is larger than the limit of %d MiB", MAX_RECORD_MIB);
    else
        buffer_add(error, code == SQLITE_BUSY ? "another process is using it" : sqlite3_errmsg(db));
    return false;
}

static bool execute(sqlite3 *db, const char *sql, struct buffer *error)
{
    return sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK || fail(db, error);
}

static bool ask_number(sqlite3 *db, const char *sql, int *out, struct buffer *error)
{
    sqlite3_stmt *query = NULL;
    bool found = sqlite3_prepare_v2(db, sql, -1, &query, NULL) == SQLITE_OK &&
                 sqlite3_step(query) == SQLITE_ROW;

    *out = found ? sqlite3_column_int(query, 0) : fail(db, error);
    sqlite3_finalize(query);
    return found;
}

static bool make_schema(sqlite3 *db, struct buffer *error)
{
    struct buffer sql = {0};

    buffer_printf(&sql,
                  "PRAGMA application_id = %d; PRAGMA user_version = %d;"
                  "CREATE TABLE records (kind TEXT NOT NULL, key TEXT NOT NULL,"
                  " body TEXT NOT NULL, PRIMARY KEY (kind, key))",
                  APPLICATION_ID, FORMAT_VERSION);
    bool made = execute(db, sql.data, error);
    buffer_free(&sql);
    return made;
}

static bool check_format(sqlite3 *db, struct buffer *error)
{
    int application, version, tables, whole;

    if (!ask_number(db, "PRAGMA application_id", &application, error) ||
        !ask_number(db, "PRAGMA user_version", &version, error) ||
        !ask_number(db, "SELECT count(*) FROM sqlite_master", &tables, error))
        return false;
    if (application == 0 && version == 0 && tables == 0)
        return make_schema(db, error);
    if (application != APPLICATION_ID)
        buffer_add(error, "it is not a warpgauge job file");
    else if (version != FORMAT_VERSION)
        buffer_printf(error, "its format is version %d, and this warpgauge reads version %d",
                      version, FORMAT_VERSION);
    else if (ask_number(db, "SELECT quick_check = 'ok' FROM pragma_quick_check", &whole, error) &&
             !whole)
        buffer_add(error, "it is damaged");
    return error->length == 0;
}

static bool load_row(sqlite3_stmt *row, json_t *records)
{
    const char *kind = (const char *)sqlite3_column_text(row, 0);
    const char *key = (const char *)sqlite3_column_text(row, 1);
    json_t *body = json_loads((const char *)sqlite3_column_text(row, 2), 0, NULL);
    bool is_object = json_is_object(body);

    if (json_object_get(records, kind) == NULL)
        json_object_set_new(records, kind, json_object());
    return json_object_set_new(json_object_get(records, kind), key, body) == 0 && is_object;
}

static bool load(sqlite3 *db, json_t *records, struct buffer *error)
{
    sqlite3_stmt *query = NULL;
    int result = sqlite3_prepare_v2(
        db, "SELECT kind, key, body FROM records WHERE kind != '" KIND_REPORT "' ORDER BY rowid",
        -1, &query, NULL);

    if (result != SQLITE_OK)
        return fail(db, error);
    size_t count = 0;
    do
        result = sqlite3_step(query);
    while (result == SQLITE_ROW && ++count <= MAX_LOADED_RECORDS && load_row(query, records));
    if (count > MAX_LOADED_RECORDS)
        buffer_printf(error, "it has more than the limit of %d records", MAX_LOADED_RECORDS);
    else if (result == SQLITE_ROW)
        buffer_add(error, "it is damaged: a record is not a JSON object");
    else if (result != SQLITE_DONE)
        fail(db, error);
    sqlite3_finalize(query);
    return result == SQLITE_DONE && saved_check(records, error);
}

static bool lock(sqlite3 *db, struct buffer *error)
{
    if (sqlite3_db_readonly(db, "main") == 1) {
        buffer_add(error, "it is not writable");
        return false;
    }
    /* Our schema has neither, and a stranger's could run for ever. */
    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_limit(db, SQLITE_LIMIT_LENGTH, MAX_RECORD_MIB * (int)MIB);
    return execute(db, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA cache_size = -256; BEGIN EXCLUSIVE",
                   error);
}

sqlite3 *database_open(const char *path, json_t *records, struct buffer *error)
{
    sqlite3 *db = NULL;
    json_t *loaded = json_object();
    struct stat file;

    if (stat(path, &file) == 0 && !S_ISREG(file.st_mode))
        buffer_add(error, "it is not a regular file");
    else if (sqlite3_open_v2(path, &db, SQLITE_OPEN_READWRITE, NULL) != SQLITE_OK)
        fail(db, error);
    else if (lock(db, error) && check_format(db, error) && load(db, loaded, error) &&
             execute(db, "COMMIT", error))
        json_object_update(records, loaded);
    json_decref(loaded);
    if (error->length == 0)
        return db;
    sqlite3_close(db);
    return NULL;
}

/* Returns the errno of the first that could not be made, or 0. */
static int make_folders_of(const char *path)
{
    char *copy = xstrdup(path);
    int failure = 0;

    for (char *slash = strchr(copy + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(copy, 0755) != 0 && errno != EEXIST && failure == 0)
            failure = errno;
        *slash = '/';
    }
    free(copy);
    return failure;
}

sqlite3 *database_create(const char *path, struct buffer *error)
{
    int failure = make_folders_of(path);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (fd >= 0) {
        close(fd);
        return database_open(path, NULL, error);
    }
    if (errno == EEXIST)
        buffer_add(error, "another process has made it since this engine started");
    else
        buffer_add(error, strerror(errno == ENOENT && failure != 0 ? failure : errno));
    return NULL;
}

sqlite3 *database_in_memory(void)
{
    struct buffer error = {0};
    sqlite3 *db = database_open(":memory:", NULL, &error);

    buffer_free(&error);
    return db;
}

void database_close(sqlite3 *db)
{
    sqlite3_close(db);
}

/* The statement's first two parameters are the record's kind and key. */
static sqlite3_stmt *prepare_for(sqlite3 *db, const char *sql, const char *name)
{
    sqlite3_stmt *statement = NULL;
    size_t kind_length = strcspn(name, "/");

    if (sqlite3_prepare_v2(db, sql, -1, &statement, NULL) == SQLITE_OK) {
        sqlite3_bind_text(statement, 1, name, (int)kind_length, SQLITE_STATIC);
        sqlite3_bind_text(statement, 2, name + kind_length + 1, -1, SQLITE_STATIC);
    }
    return statement;
}

static bool write_record(sqlite3 *db, const char *name, const char *body, struct buffer *error)
{
    sqlite3_stmt *statement =
        prepare_for(db,
                    body != NULL ? "INSERT OR REPLACE INTO records VALUES (?, ?, ?)"
                                 : "DELETE FROM records WHERE kind = ? AND key = ?",
                    name);

    if (statement != NULL && body != NULL)
        sqlite3_bind_text(statement, 3, body, -1, SQLITE_STATIC);
    bool done = sqlite3_step(statement) == SQLITE_DONE || fail(db, error);
    sqlite3_finalize(statement);
    return done;
}

bool database_write(sqlite3 *db, json_t *changes, struct buffer *error)
{
    bool well = execute(db, "BEGIN", error);
    const char *name;
    json_t *body;

    json_object_foreach(changes, name, body)
        well = well && write_record(db, name, json_string_value(body), error);
    if (well && execute(db, "COMMIT", error))
        return true;
    sqlite3_exec(db, "ROLLBACK", NULL, NULL, NULL);
    return false;
}

json_t *database_read(sqlite3 *db, const char *name)
{
    sqlite3_stmt *query =
        prepare_for(db, "SELECT body FROM records WHERE kind = ? AND key = ?", name);
    json_t *text = NULL;

    if (sqlite3_step(query) == SQLITE_ROW)
        text = json_string((const char *)sqlite3_column_text(query, 0));
    sqlite3_finalize(query);
    return text != NULL ? text : json_null();
}
