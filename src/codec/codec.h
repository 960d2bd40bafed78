/* Turns structs into JSON and back. A schema says how; codec/schema.h is for writing one. */
#pragma once

#include "base/buffer.h"
#include "base/optional.h"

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
