#include "tools/doctor/paragraph.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    WIDTH = 100,
    MAX_PARAGRAPH = 64 * 1024,
};

void say(int indent, const char *format, ...)
{
    static char text[MAX_PARAGRAPH];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    text_make_printable(text);

    const char *rest = text;
    for (int margin = indent; *rest != '\0'; margin = indent + 2) {
        size_t room = (size_t)(WIDTH - margin), length = strlen(rest);
        if (length > room) {
            const char *space = memrchr(rest, ' ', room + 1);
            length = space != NULL ? (size_t)(space - rest) : strcspn(rest, " ");
        }
        printf("%*s%.*s\n", margin, "", (int)length, rest);
        rest += length + strspn(rest + length, " ");
    }
}

void say_reason(int indent, const struct doc_reason *reason)
{
    char code[32] = "";

    if (reason->code != 0)
        snprintf(code, sizeof(code), ", code %d", reason->code);
    say(indent, "Why (%s%s): %s", layer_name(reason->layer), code, reason->text);
    say(indent, "Remedy: %s", reason->remedy);
}
