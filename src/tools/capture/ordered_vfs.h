/*
 * SQLite writes a commit's pages from first to last, so a process killed meanwhile leaves a file
 * that points at pages it lacks, and that only a journal beside it can mend. This file system for
 * SQLite appends the new pages first, and only then changes the pages that point at them.
 */
#pragma once

/* The name to open a database with. Its connection must not spill its cache. Not thread-safe. */
const char *ordered_vfs_name(void);
