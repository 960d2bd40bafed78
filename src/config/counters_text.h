/* The bytes of a counters file, as an editor or a spreadsheet saved them, turned into text. */
#pragma once

#include "base/buffer.h"

/*
 * Appends valid UTF-8 whose only control characters are tabs and '\n' line ends, with invisible
 * marks dropped and odd spaces made plain. A stray byte becomes U+FFFD, and *stray_line is the line
 * of the first, or 0. Stops and returns false at a NUL, which no UTF-8 text has.
 */
bool counters_decode(const char *bytes, size_t length, struct buffer *text, size_t *stray_line);
