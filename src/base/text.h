/* Text that came from outside: making it safe to show, and guessing what was meant. */
#pragma once

#include "base/buffer.h"

/* The length of the well-formed UTF-8 character at `text`, or 0. */
size_t text_utf8_length(const char *text);
bool text_is_utf8(const char *text);

/* Replaces, in place, control characters and broken UTF-8 with '?'. */
void text_make_printable(char *text);

/* Appends a double-quoted string that is valid JSON, whatever the bytes. */
void text_append_quoted(struct buffer *out, const char *text);

/* Edit distance, ignoring letter case; only the first 255 bytes of each count. */
size_t text_distance(const char *a, const char *b);
