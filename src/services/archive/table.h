/* The table of records in an open SQLite file: its format, its checksums and its rows. */
#pragma once

#include "services/archive/record.h"

#include <sqlite3.h>

enum {
    FORMAT_WITHOUT_CHECKSUMS = 1,
    FORMAT_VERSION = 2,
};

/* A row's texts last until its statement moves on. Any of them is NULL if the row lacks it. */
struct row {
    const char *kind, *key, *body;
};

/* Those that take an `error` return false or 0 with SQLite's cause in it. */
bool table_fail(sqlite3 *db, struct buffer *error);
bool table_execute(sqlite3 *db, const char *sql, struct buffer *error);
bool table_ask_number(sqlite3 *db, const char *sql, int *out, struct buffer *error);

/* Locks the file until it is closed, and returns its format. An empty file gets the table. */
int table_lock(sqlite3 *db, struct buffer *error);

/* Selects rows for table_row. `rest` follows "FROM records". NULL on failure. */
sqlite3_stmt *table_select(sqlite3 *db, int format, const char *rest);

/* Whether the row is as it was written. Without a checksum, only whether its values can be. */
bool table_row(sqlite3_stmt *query, const struct record_kind *const *kinds, struct row *out);

/* A row without a body deletes. `replace` is false to keep a record that is there. */
bool table_put(sqlite3 *db, const struct row *row, bool replace, struct buffer *error);
