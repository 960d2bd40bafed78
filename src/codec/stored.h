/* Structs that are kept on disk, where damage can make any number of one. */
#pragma once

#include "codec/codec.h"

/* As codec_write, with 15 digits. */
void stored_write(const struct schema *schema, const void *value, struct buffer *out);

/* As codec_read, but it also refuses numbers that are too large to calculate with. */
bool stored_read(const struct schema *schema, const char *text, struct arena *arena, void *out);

extern const struct schema any_object_schema; /* it reads no member */
