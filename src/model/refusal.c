#include "model/refusal.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *refusal_code_name(enum refusal_code code)
{
    static const char *const names[CODE_COUNT] = {"",       "not_found", "duplicate",  "limit",
                                                  "denied", "invalid",   "unavailable"};

    return names[code];
}

bool refusal_set(struct refusal *why, enum refusal_code code, const char *format, ...)
{
    va_list arguments;

    why->code = code;
    va_start(arguments, format);
    vsnprintf(why->text, sizeof(why->text), format, arguments);
    va_end(arguments);
    return false;
}

bool check_name(const char *name, const char *what, size_t max_bytes, struct refusal *why)
{
    if (name == NULL || name[0] == '\0' || strlen(name) > max_bytes)
        return refusal_set(why, CODE_INVALID, "%s is a text of 1 to %zu bytes", what, max_bytes);
    char *printable = xstrdup(name);
    text_make_printable(printable);
    bool same = strcmp(printable, name) == 0;
    free(printable);
    return same || refusal_set(why, CODE_INVALID, "%s may not hold control characters", what);
}
