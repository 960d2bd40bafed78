/* Which pod labels to copy: patterns in the syntax of RE2, as dcgm-exporter takes them. */
#pragma once

#include "base/buffer.h"

struct allow_list;

/* From up to 256 patterns separated by commas. NULL if one is invalid or there is none. */
struct allow_list *allow_list_new(const char *patterns, struct buffer *error);
void allow_list_free(struct allow_list *list); /* accepts NULL */

/*
 * Whether a pattern matches any part of the key. With no list, every key is allowed. A pattern that
 * reaches a match limit does not match, and the first time it is named in a warning.
 */
bool allow_list_has(struct allow_list *list, const char *key);

/* The same for other text, with no warning. It sets *gave_up if a pattern reaches a limit. */
bool allow_list_matches(struct allow_list *list, const char *text, bool *gave_up);
