/* Making the whole process call another function in place of one that a library exports. */
#pragma once

#include "base/util.h"

struct redirection {
    void *from, *to; /* `from` may be NULL */
};

/*
 * Covers the callers that are bound already, those that are loaded later, and dlsym. It does not
 * cover addresses that were looked up earlier. False if memory could not be made writable.
 */
bool redirect_functions(const struct redirection *list, size_t count);
