/* Rewriting a locked state file in today's format, with every record that is still sound. */
#pragma once

#include "base/text_map.h"
#include "services/archive/table.h"

/*
 * All or nothing. A `damaged` file is first copied to PATH.damaged, and the "KIND/KEY" of each
 * record that is left out is added to `lost`.
 */
bool rewrite_file(sqlite3 *db, const char *path, const struct record_kind *const *kinds, int format,
                  bool damaged, struct text_map *lost, struct buffer *error);
