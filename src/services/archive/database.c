#include "services/archive/database.h"

#include "services/archive/rewrite.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_LOADED_RECORDS = 16384,
    KIND_SIZE = 64,
};

void opening_clear(struct opening *opening)
{
    record_set_clear(&opening->records);
    text_map_free(&opening->lost);
    buffer_free(&opening->error);
    *opening = (struct opening){0};
}

/* Damage is no failure: it only sets *damaged. */
static bool load(sqlite3 *db, const struct record_kind *const *kinds, int format,
                 struct opening *out, bool *damaged)
{
    sqlite3_stmt *query = table_select(db, format, "ORDER BY rowid");
    size_t count = 0;
    struct row row;
    int result;

    if (query == NULL)
        return table_fail(db, &out->error);
    record_set_clear(&out->records);
    while ((result = sqlite3_step(query)) == SQLITE_ROW && count <= MAX_LOADED_RECORDS) {
        if (!table_row(query, kinds, &row)) {
            *damaged = true;
            continue;
        }
        const struct record_kind *kind = record_kind_named(kinds, row.kind);
        count += kind == NULL || !kind->is_fetched;
        if (kind != NULL && !kind->is_fetched)
            record_set_add(&out->records, kind, row.key, row.body);
    }
    if (count > MAX_LOADED_RECORDS)
        buffer_printf(&out->error, "it has more than the limit of %d records", MAX_LOADED_RECORDS);
    else if (result == SQLITE_CORRUPT)
        *damaged = true;
    else if (result != SQLITE_DONE)
        table_fail(db, &out->error);
    sqlite3_finalize(query);
    return out->error.length == 0 && record_set_check_counts(&out->records, kinds, &out->error);
}

static bool check_pages(sqlite3 *db, bool *damaged, struct buffer *error)
{
    int whole;

    if (!table_ask_number(db, "SELECT integrity_check = 'ok' FROM pragma_integrity_check", &whole,
                          error) &&
        sqlite3_errcode(db) != SQLITE_CORRUPT)
        return false;
    buffer_clear(error);
    *damaged |= !whole;
    return true;
}

static bool take_file(sqlite3 *db, const char *path, const struct record_kind *const *kinds,
                      struct opening *out)
{
    int format = table_lock(db, &out->error);
    bool damaged = false;

    out->taken = format == 0 && sqlite3_errcode(db) == SQLITE_BUSY;
    if (format == 0 || !load(db, kinds, format, out, &damaged) ||
        !check_pages(db, &damaged, &out->error))
        return false;
    return (format == FORMAT_VERSION && !damaged) ||
           (rewrite_file(db, path, kinds, format, damaged, &out->lost, &out->error) &&
            load(db, kinds, FORMAT_VERSION, out, &damaged));
}

/* SQLite would make it readable by all. */
static bool make_file(const char *path, struct buffer *error)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    struct stat file;

    if (fd >= 0)
        close(fd);
    else if (errno != EEXIST || stat(path, &file) != 0)
        buffer_add(error, strerror(errno));
    else if (!S_ISREG(file.st_mode))
        buffer_add(error, "it is not a regular file");
    return error->length == 0;
}

sqlite3 *database_open(const char *path, const struct record_kind *const *kinds,
                       struct opening *out)
{
    sqlite3 *db = NULL;

    if (make_file(path, &out->error) &&
        (sqlite3_open_v2(path, &db, SQLITE_OPEN_READWRITE, NULL) == SQLITE_OK ||
         table_fail(db, &out->error)) &&
        take_file(db, path, kinds, out))
        return db;
    sqlite3_close(db);
    return NULL;
}

void database_close(sqlite3 *db)
{
    sqlite3_close(db);
}

bool database_has_moved(sqlite3 *db)
{
    int moved = 0;

    sqlite3_file_control(db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved != 0;
}

static struct row row_named(const char *name, char kind[KIND_SIZE])
{
    size_t length = strcspn(name, "/");

    snprintf(kind, KIND_SIZE, "%.*s", (int)length, name);
    return (struct row){kind, name + length + 1, NULL};
}

bool database_write(sqlite3 *db, const struct text_map *changes, struct buffer *error)
{
    bool well = table_execute(db, "BEGIN", error);
    char kind[KIND_SIZE];

    FOR_EACH_ENTRY(change, *changes) {
        struct row row = row_named(change->key, kind);
        row.body = change->value;
        well = well && table_put(db, &row, true, error);
    }
    if (well && table_execute(db, "COMMIT", error))
        return true;
    sqlite3_exec(db, "ROLLBACK", NULL, NULL, NULL);
    return false;
}

char *database_read(sqlite3 *db, const struct record_kind *const *kinds, const char *name)
{
    sqlite3_stmt *query = table_select(db, FORMAT_VERSION, "WHERE kind = ? AND key = ?");
    char kind[KIND_SIZE];
    struct row row = row_named(name, kind);
    char *text = NULL;

    if (query != NULL) {
        sqlite3_bind_text(query, 1, row.kind, -1, SQLITE_STATIC);
        sqlite3_bind_text(query, 2, row.key, -1, SQLITE_STATIC);
        if (sqlite3_step(query) == SQLITE_ROW && table_row(query, kinds, &row))
            text = xstrdup(row.body);
    }
    sqlite3_finalize(query);
    return text;
}

struct text_map database_read_all(sqlite3 *db, const struct record_kind *const *kinds)
{
    sqlite3_stmt *query = table_select(db, FORMAT_VERSION, "ORDER BY rowid");
    struct text_map all = {0};
    struct buffer name = {0};
    struct row row;

    while (query != NULL && sqlite3_step(query) == SQLITE_ROW) {
        if (!table_row(query, kinds, &row))
            continue;
        buffer_clear(&name);
        buffer_printf(&name, "%s/%s", row.kind, row.key);
        text_map_set(&all, name.data, xstrdup(row.body));
    }
    sqlite3_finalize(query);
    buffer_free(&name);
    return all;
}
