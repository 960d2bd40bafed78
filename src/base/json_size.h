/* How large a tree some JSON would make, told before it is made: `{},` takes 80 times its size. */
#pragma once

#include <stddef.h>

/*
 * How many values the array or object at the start of the text holds, at any depth and with itself.
 * An empty array or object counts twice. Anything else gives 1, and the text need not be valid.
 */
size_t json_count_values(const char *text, size_t length);
