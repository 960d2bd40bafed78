/* Text from outside, made safe for the terminal of the current locale and measured in columns. */
#pragma once

#include "base/buffer.h"

bool locale_is_utf8(void);

/*
 * Appends as much as fits in `columns`, and returns how many it takes. What the locale cannot
 * show, and what has no width of its own, becomes '?'.
 */
int fit_clipped(struct buffer *out, const char *text, int columns);

/* The same, padded to exactly that width; on the left if it is negative. */
void fit_padded(struct buffer *out, const char *text, int width);

/* As fit_clipped, but it leaves out whole words and shows that it did, so no number is cut. */
void fit_words(struct buffer *out, const char *text, int columns);
