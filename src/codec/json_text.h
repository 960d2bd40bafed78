/* JSON strings: making them from text that came from outside, and reading them. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* Control characters and broken UTF-8 become '?'. NULL and the empty text become null. */
json_t *json_text(const char *text);

/* The string under the key, or "". */
const char *member_text(const json_t *object, const char *key);
bool member_is(const json_t *object, const char *key, const char *text);

struct arena;
const char *fragment_of(struct arena *arena, json_t *json);
