/* How large a tree some JSON would make, told before it is made: `{},` takes 80 times its size. */
#pragma once

#include "base/util.h"

/*
 * How many values the array or object at the start of the text holds, at any depth. An empty array
 * or object counts as holding one. The text need not be valid.
 */
size_t json_count_values(const char *text, size_t length);

/* The same for text that comes in pieces. It starts zeroed. */
struct json_counter {
    size_t count, depth;
    bool in_string, escaped, ended;
};

/* Returns the count so far. */
size_t json_counter_add(struct json_counter *counter, const char *text, size_t length);
