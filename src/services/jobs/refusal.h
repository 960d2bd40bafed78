/* Why a change to groups or jobs was not made. The codes are public. */
#pragma once

#include "base/util.h"

#define CODE_NOT_FOUND "not_found"
#define CODE_DUPLICATE "duplicate"
#define CODE_LIMIT "limit"
#define CODE_DENIED "denied"
#define CODE_INVALID "invalid"
#define CODE_UNAVAILABLE "unavailable"

struct refusal {
    const char *code; /* NULL while there is none */
    char text[256];
};

/* Always returns false. */
bool refusal_set(struct refusal *why, const char *code, const char *format, ...) PRINTF_LIKE(3, 4);

/* Refuses NULL, and text that is empty, too long or has control characters. */
bool check_name(const char *name, const char *what, size_t max_bytes, struct refusal *why);
