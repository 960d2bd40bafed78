/* Rewriting a locked state file in today's format, with every record that is still sound. */
#pragma once

#include "services/jobs/table.h"

/*
 * All or nothing. A `damaged` file is first copied to PATH.damaged, and the "KIND/KEY" of each
 * record that is left out is added to the array `lost`.
 */
bool rewrite_file(sqlite3 *db, const char *path, int format, bool damaged, json_t *lost,
                  struct buffer *error);
