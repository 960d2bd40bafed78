/*
 * Records that outlast the engine. A thread, started when first needed, does the reading and
 * writing, so that only archive_open ever waits for the disk. Without a usable file the records
 * are kept in memory, and the file is tried again.
 */
#pragma once

#include "services/archive/record.h"

struct archive;

/* A NULL folder means memory alone. `kinds` ends in NULL, and must outlast the archive. */
struct archive *archive_open(const char *folder, const struct record_kind *const *kinds);
void archive_close(struct archive *archive); /* gives the disk a few seconds to finish */

/*
 * The records that the file held, for the caller to clear. They come at the start or whenever the
 * file can first be opened, and then the descriptor is readable.
 */
struct record_set archive_take_loaded(struct archive *archive);
int archive_news_fd(const struct archive *archive);

/* For when another engine has left, which may have made or unlocked the file. */
void archive_look_again(struct archive *archive);

bool archive_is_unread(struct archive *archive);  /* there is a file, and it cannot be opened */
bool archive_is_awaited(struct archive *archive); /* its records are likely to come soon */

/* A NULL body deletes. What is put between two commits is written together or not at all. */
void archive_put(struct archive *archive, const struct record_kind *kind, const char *key,
                 const void *body);
void archive_commit(struct archive *archive);

/* A mark covers the commits so far. */
uint64_t archive_mark(struct archive *archive);

/* Whether the write has been tried. If so, and it would not survive a restart, says why. */
bool archive_has_reached(struct archive *archive, uint64_t mark, struct buffer *trouble);

/* Call until it returns true. Then *out is in the arena, or NULL if it could not be read. */
bool archive_fetch(struct archive *archive, const struct record_kind *kind, const char *key,
                   struct arena *arena, void **out);
