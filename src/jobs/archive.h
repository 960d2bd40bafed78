/*
 * Records that outlast the engine. A thread, started when first needed, does the reading and
 * writing, so that only archive_open ever waits for the disk. Without a usable file the records
 * are kept in memory.
 */
#pragma once

#include "jobs/database.h"

struct archive;

/* Fills `records` as database_open does. A NULL directory means memory alone. */
struct archive *archive_open(const char *directory, json_t *records);
void archive_close(struct archive *archive); /* gives the disk a few seconds to finish */

/* A NULL body deletes. What is put between two commits is written together or not at all. */
void archive_put(struct archive *archive, const char *kind, const char *key, const json_t *body);
void archive_commit(struct archive *archive);

/* A mark covers the commits so far. */
uint64_t archive_mark(struct archive *archive);

/* Whether the write has been tried. If so, and it would not survive a restart, says why. */
bool archive_has_reached(struct archive *archive, uint64_t mark, struct buffer *trouble);

/* Call until it returns true. Then the caller owns *out, which is NULL if it could not be read. */
bool archive_fetch(struct archive *archive, const char *kind, const char *key, json_t **out);
