/*
 * The SQLite file of JSON records, each named "KIND/KEY". Every call may wait for the disk.
 * docs/guides/jobs.md describes the format.
 */
#pragma once

#include "base/text_map.h"
#include "services/archive/record.h"

#define DATABASE_FILE "jobs.db"
#define DAMAGED_SUFFIX ".damaged"

struct sqlite3;

struct opening {
    struct record_set records; /* without those that are fetched */
    struct text_map lost;      /* the names of the damaged records that were set aside */
    bool taken;                /* another process has the lock */
    struct buffer error;
};
void opening_clear(struct opening *opening);

/*
 * Opens or makes the file, and locks it until it is closed. An older format is migrated, and
 * damaged records are set aside. A file that is refused is left as it is. *out starts zeroed.
 */
struct sqlite3 *database_open(const char *path, const struct record_kind *const *kinds,
                              struct opening *out);
void database_close(struct sqlite3 *db);

/* Whether the file has been deleted, renamed or replaced since it was opened. */
bool database_has_moved(struct sqlite3 *db);

/* Applies all of the changes or none. Each is a record's text, or NULL to delete it. */
bool database_write(struct sqlite3 *db, const struct text_map *changes, struct buffer *error);

/* The record's text, for the caller to free; or NULL if it is absent or damaged. */
char *database_read(struct sqlite3 *db, const struct record_kind *const *kinds, const char *name);

/* Every sound record, as changes for database_write. */
struct text_map database_read_all(struct sqlite3 *db, const struct record_kind *const *kinds);
