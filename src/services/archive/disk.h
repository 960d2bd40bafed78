/*
 * The state file and the changes that it has yet to take, through any trouble with it. Trouble is
 * logged and published here. For one thread at a time; every call may wait for the disk.
 */
#pragma once

#include "base/retry.h"
#include "base/trouble.h"
#include "services/archive/database.h"

struct disk {
    char *folder, *path; /* NULL for memory alone */
    const struct record_kind *const *kinds;
    struct sqlite3 *db;              /* or NULL */
    struct text_map unwritten;       /* by "KIND/KEY": a record's text, or NULL to delete it */
    bool unread;                     /* there is a file that could not be opened */
    bool taken;                      /* because another process has it */
    char failure[TROUBLE_TEXT_SIZE]; /* why changes would not survive a restart; or empty */
    struct buffer lost;              /* the names of the records that were found damaged */
    bool has_damaged_copy;
    struct retry retry;
};

void disk_init(struct disk *disk, const char *folder, const struct record_kind *const *kinds);
void disk_clear(struct disk *disk);

/* Opens the file if need be, and writes. Returns the records of a file that it opened. */
struct record_set disk_sync(struct disk *disk);

/* When to call disk_sync again even if nothing changes; or NEVER. */
int64_t disk_retry_ns(const struct disk *disk);

/* The record's text, for the caller to free; or NULL. */
char *disk_read(struct disk *disk, const char *name);
