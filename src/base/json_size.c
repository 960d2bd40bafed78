#include "base/json_size.h"

#include <string.h>

/* From the opening quote to the closing one. */
static size_t skip_string(const char *text, size_t length, size_t at)
{
    for (at++; at < length && text[at] != '"'; at++)
        at += text[at] == '\\';
    return at;
}

size_t json_count_values(const char *text, size_t length)
{
    size_t count = 1, depth = 0;

    for (size_t at = 0; at < length; at++) {
        char c = text[at];
        if (c == '{' || c == '[') {
            depth++;
            count++;
        } else if (depth == 0) {
            if (strchr(" \t\r\n", c) == NULL)
                break;
        } else if (c == ',') {
            count++;
        } else if (c == '"') {
            at = skip_string(text, length, at);
        } else if ((c == '}' || c == ']') && --depth == 0) {
            break;
        }
    }
    return count;
}
