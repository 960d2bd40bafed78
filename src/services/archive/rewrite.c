#include "services/archive/rewrite.h"

#include "services/archive/database.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

struct salvage {
    sqlite3 *from, *to;
    const struct record_kind *const *kinds;
    int format;
    struct text_map *lost;
    struct buffer *error;
};

static sqlite3 *open_empty(const char *path, struct buffer *error)
{
    sqlite3 *db = NULL;

    unlink(path);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0) {
        buffer_printf(error, "cannot make %s: %s", path, strerror(errno));
        return NULL;
    }
    close(fd);
    if ((sqlite3_open_v2(path, &db, SQLITE_OPEN_READWRITE, NULL) == SQLITE_OK ||
         table_fail(db, error)) &&
        table_execute(db, "PRAGMA journal_mode = OFF", error))
        return db;
    sqlite3_close(db);
    return NULL;
}

/* Page by page, so damage is no obstacle. */
static bool copy_pages(sqlite3 *from, sqlite3 *to, struct buffer *error)
{
    sqlite3_backup *copy = sqlite3_backup_init(to, "main", from, "main");

    if (copy == NULL)
        return table_fail(to, error);
    int result = sqlite3_backup_step(copy, -1);
    sqlite3_backup_finish(copy);
    if (result != SQLITE_DONE)
        buffer_add(error, sqlite3_errstr(result));
    return result == SQLITE_DONE;
}

static bool keep_copy(sqlite3 *db, const char *path, struct buffer *error)
{
    struct buffer name = {0};

    buffer_printf(&name, "%s" DAMAGED_SUFFIX, path);
    sqlite3 *copy = open_empty(name.data, error);
    bool kept = copy != NULL && copy_pages(db, copy, error);
    sqlite3_close(copy);
    buffer_free(&name);
    return kept;
}

/* Damage may end a scan. Any other failure would leave out records that are sound. */
static bool end_scan(const struct salvage *salvage, sqlite3_stmt *query)
{
    bool well =
        salvage->error->length == 0 && (query != NULL || table_fail(salvage->from, salvage->error));
    int result = sqlite3_finalize(query);

    return well && (result == SQLITE_OK || result == SQLITE_CORRUPT ||
                    table_fail(salvage->from, salvage->error));
}

/* Copies the sound rows of the selection, with `rowid` for its parameter if it has one. */
static bool copy_rows(const struct salvage *salvage, const char *selection, int64_t rowid)
{
    sqlite3_stmt *query = table_select(salvage->from, salvage->format, selection);
    struct row row;

    if (sqlite3_bind_parameter_count(query) > 0)
        sqlite3_bind_int64(query, 1, rowid);
    while (query != NULL && salvage->error->length == 0 && sqlite3_step(query) == SQLITE_ROW) {
        if (table_row(query, salvage->kinds, &row))
            table_put(salvage->to, &row, false, salvage->error);
    }
    return end_scan(salvage, query);
}

static bool has_sound_row(const struct salvage *salvage, sqlite3 *db, int format,
                          const char *selection)
{
    sqlite3_stmt *query = table_select(db, format, selection);
    struct row row;
    bool found = query != NULL && sqlite3_step(query) == SQLITE_ROW &&
                 table_row(query, salvage->kinds, &row);

    sqlite3_finalize(query);
    return found;
}

/* Either the index's name or the table's row may be what is damaged, and then the other tells. */
static bool is_lost(const struct salvage *salvage, const char *kind, const char *key, int64_t rowid)
{
    char *by_name = sqlite3_mprintf("WHERE kind = %Q AND key = %Q", kind, key);
    char *by_place = sqlite3_mprintf("WHERE rowid = %lld", (long long)rowid);
    bool lost = !has_sound_row(salvage, salvage->to, FORMAT_VERSION, by_name) &&
                !has_sound_row(salvage, salvage->from, salvage->format, by_place);

    sqlite3_free(by_name);
    sqlite3_free(by_place);
    return lost;
}

/* So a lost job stays known as a finished one, and is refused as damaged and not as unknown. */
static void note_lost(const struct salvage *salvage, const char *kind_name, const char *key)
{
    const struct record_kind *kind = record_kind_named(salvage->kinds, kind_name);
    char name[120];

    snprintf(name, sizeof(name), "%.32s/%.80s", kind_name, key);
    text_map_set(salvage->lost, name, NULL);
    if (kind != NULL && kind->lost_as != NULL && record_is_sound(kind->lost_as, key, "{}"))
        table_put(salvage->to, &(struct row){kind->lost_as->name, key, "{}"}, false,
                  salvage->error);
}

/* The index reaches the rows behind a damaged page, and has the names of those that are lost. */
static bool follow_index(const struct salvage *salvage)
{
    sqlite3_stmt *query = NULL;

    sqlite3_prepare_v2(salvage->from,
                       "SELECT kind, key, rowid FROM records INDEXED BY sqlite_autoindex_records_1"
                       " ORDER BY kind, key",
                       -1, &query, NULL);
    while (query != NULL && sqlite3_step(query) == SQLITE_ROW) {
        const char *kind = (const char *)sqlite3_column_text(query, 0);
        const char *key = (const char *)sqlite3_column_text(query, 1);
        int64_t rowid = sqlite3_column_int64(query, 2);
        if (!copy_rows(salvage, "WHERE rowid = ?", rowid))
            break;
        if (kind != NULL && key != NULL && is_lost(salvage, kind, key, rowid))
            note_lost(salvage, kind, key);
    }
    return end_scan(salvage, query);
}

bool rewrite_file(sqlite3 *db, const char *path, const struct record_kind *const *kinds, int format,
                  bool damaged, struct text_map *lost, struct buffer *error)
{
    struct buffer scratch = {0};

    buffer_printf(&scratch, "%s.new", path);
    const struct salvage salvage = {db,   open_empty(scratch.data, error), kinds, format, lost,
                                    error};
    bool done = salvage.to != NULL && table_lock(salvage.to, error) != 0 &&
                table_execute(salvage.to, "BEGIN", error) &&
                copy_rows(&salvage, "ORDER BY rowid", 0) &&
                (!damaged || (follow_index(&salvage) && keep_copy(db, path, error))) &&
                table_execute(salvage.to, "COMMIT", error) && copy_pages(salvage.to, db, error);
    sqlite3_close(salvage.to);
    unlink(scratch.data);
    buffer_free(&scratch);
    return done;
}
