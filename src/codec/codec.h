/* Turns structs into JSON and back. A schema says how; codec/schema.h is for writing one. */
#pragma once

#include "base/buffer.h"
#include "base/optional.h"
#include "base/text_pairs.h"

#include <stdio.h>

struct schema;

/* Appends one line, with no newline. */
void codec_write(const struct schema *schema, const void *value, struct buffer *out);

/* For people and their scripts: indented, with 15 digits, and a newline. */
void codec_print(const struct schema *schema, const void *value, FILE *to);

/*
 * Fills *out, which starts zeroed; what it points to goes into the arena. A text that is absent is
 * "", never NULL. Unknown keys are ignored, since later releases add some. On failure the error
 * names the key. The caller limits the text's size.
 */
bool codec_read(const struct schema *schema, const char *text, size_t length, struct arena *arena,
                void *out, struct buffer *error);

/* A copy in the arena of everything that the schema covers. */
void codec_copy(const struct schema *schema, const void *value, struct arena *arena, void *out);

/* The length of what codec_write would append. */
size_t codec_size(const struct schema *schema, const void *value);

/* The same for a member of type_text_pairs. */
size_t codec_size_of_pairs(text_pairs pairs);

/* As codec_write, for a JSON array of `count` structs that have `size` bytes each. */
void codec_write_list(const struct schema *schema, const void *items, size_t count, size_t size,
                      struct buffer *out);

/* The reverse. Items that do not fit the schema are left out. NULL if the text is no array. */
void *codec_read_list(const struct schema *schema, const struct buffer *text, struct arena *arena,
                      size_t size, size_t *count);
