#include "services/jobs/refusal.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool refusal_set(struct refusal *why, const char *code, const char *format, ...)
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
