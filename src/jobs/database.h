/*
 * The SQLite file of JSON records, each named "KIND/KEY". Every call may wait for the disk.
 * docs/jobs.md describes the format.
 */
#pragma once

#include "jobs/saved.h"

#define DATABASE_FILE "jobs.db"

struct sqlite3;

/*
 * Opens an existing file, locks it until it is closed, and adds its records to `records`, by kind
 * and then by key. A file that is refused is left as it is, and so is `records`.
 */
struct sqlite3 *database_open(const char *path, json_t *records, struct buffer *error);

/* Makes the file and its folders. One that exists already is refused. */
struct sqlite3 *database_create(const char *path, struct buffer *error);
struct sqlite3 *database_in_memory(void);
void database_close(struct sqlite3 *db);

/* Applies all of the changes or none. Each is a record's text, or null to delete it. */
bool database_write(struct sqlite3 *db, json_t *changes, struct buffer *error);

/* The record's text, or a JSON null if it cannot be had. */
json_t *database_read(struct sqlite3 *db, const char *name);
