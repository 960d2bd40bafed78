/*
 * The SQLite file of JSON records, each named "KIND/KEY". Every call may wait for the disk.
 * docs/guides/jobs.md describes the format.
 */
#pragma once

#include "services/jobs/saved.h"

#define DATABASE_FILE "jobs.db"
#define DAMAGED_SUFFIX ".damaged"

struct sqlite3;

struct opening {
    json_t *records; /* by kind and then by key, without the reports */
    json_t *lost;    /* the names of the damaged records that were set aside */
    bool taken;      /* another process has the lock */
    struct buffer error;
};
void opening_clear(struct opening *opening);

/*
 * Opens or makes the file, and locks it until it is closed. An older format is migrated, and
 * damaged records are set aside. A file that is refused is left as it is. *out starts zeroed.
 */
struct sqlite3 *database_open(const char *path, struct opening *out);
void database_close(struct sqlite3 *db);

/* Whether the file has been deleted, renamed or replaced since it was opened. */
bool database_has_moved(struct sqlite3 *db);

/* Applies all of the changes or none. Each is a record's text, or null to delete it. */
bool database_write(struct sqlite3 *db, json_t *changes, struct buffer *error);

/* The record's text, or a JSON null if it is absent or damaged. */
json_t *database_read(struct sqlite3 *db, const char *name);

/* Every sound record, as changes for database_write. */
json_t *database_read_all(struct sqlite3 *db);
