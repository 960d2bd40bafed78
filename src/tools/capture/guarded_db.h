/* A stranger's SQLite file, opened so that no query can take long or take much memory. */
#pragma once

#include "base/reason.h"

#include <sqlite3.h>

struct guarded_db {
    sqlite3 *db;
    int steps_left; /* of the current query, in thousands */
};

/* Begins a transaction. `guarded` must not move, and is to be closed even after a failure. */
bool guarded_open(struct guarded_db *guarded, const char *path, struct reason *why);
void guarded_close(struct guarded_db *guarded);

/* Ends that transaction, and from then on accepts values as large as a block of samples. */
void guarded_begin_blocks(struct guarded_db *guarded);

/* NULL on failure. It and the reading of its rows count as one query. */
sqlite3_stmt *guarded_prepare(struct guarded_db *guarded, const char *sql, struct reason *why);

/* Counts what follows as a new query. */
void guarded_renew(struct guarded_db *guarded);

/* The first column of the first row, as text or as an int64_t. With no row, *to is left alone. */
bool guarded_select(struct guarded_db *guarded, const char *sql, const char *key, void *to,
                    size_t text_size, struct reason *why);

/* Refuses a table in which reading a row would compute something, or finding one would scan. */
bool guarded_check_table(struct guarded_db *guarded, const char *table, struct reason *why);

struct row_walk {
    const char *table, *columns;
    size_t most_rows;
    bool (*take)(void *context, sqlite3_stmt *row, struct reason *why); /* false on damage */
};

/* Checks the table and takes each of its rows, in the order in which they were added. */
bool guarded_walk(struct guarded_db *guarded, const struct row_walk *walk, void *context,
                  struct reason *why);

void guarded_copy_text(sqlite3_stmt *row, int column, char *to, size_t size); /* made printable */

/* These fill *why, with SQLite's last error or with the caller's words, and return false. */
bool guarded_failed(const struct guarded_db *guarded, struct reason *why);
bool capture_damaged(struct reason *why, const char *how);
