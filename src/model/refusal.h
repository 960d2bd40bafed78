/* Why a request was not carried out. The codes' names are public. */
#pragma once

#include "base/util.h"

enum refusal_code {
    CODE_NONE,
    CODE_NOT_FOUND,
    CODE_DUPLICATE,
    CODE_LIMIT,
    CODE_DENIED,
    CODE_INVALID,
    CODE_UNAVAILABLE,
    CODE_COUNT
};

const char *refusal_code_name(enum refusal_code code);

struct refusal {
    enum refusal_code code;
    char text[256];
};

/* Always returns false. */
bool refusal_set(struct refusal *why, enum refusal_code code, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Refuses NULL, and text that is empty, too long or has control characters. */
bool check_name(const char *name, const char *what, size_t max_bytes, struct refusal *why);
