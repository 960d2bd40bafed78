#include "tools/top/fit.h"

#include "base/text.h"

#include <langinfo.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

bool locale_is_utf8(void)
{
    return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

/* 0 or less if the character is not to be shown. */
static int width_of(const char *text, size_t length)
{
    wchar_t character;

    if (length == 1)
        return text[0] >= ' ' && text[0] <= '~';
    if (length == 0 || !locale_is_utf8() ||
        mbrtowc(&character, text, length, &(mbstate_t){0}) != length)
        return 0;
    return wcwidth(character);
}

int fit_clipped(struct buffer *out, const char *text, int columns)
{
    int used = 0;

    buffer_add(out, "");
    while (*text != '\0') {
        size_t length = text_utf8_length(text);
        int width = width_of(text, length);
        if (used + (width > 0 ? width : 1) > columns)
            break;
        if (width > 0)
            buffer_append(out, text, length);
        else
            buffer_add(out, "?");
        used += width > 0 ? width : 1;
        text += length > 0 ? length : 1;
    }
    return used;
}

void fit_words(struct buffer *out, const char *text, int columns)
{
    static const char more[] = " ...";
    struct buffer clipped = {0};

    if (fit_clipped(&clipped, text, INT_MAX) <= columns) {
        buffer_add(out, clipped.data);
    } else {
        /* One column more, for the space after a word that just fits. */
        buffer_clear(&clipped);
        fit_clipped(&clipped, text, columns - (int)strlen(more) + 1);
        const char *space = strrchr(clipped.data, ' ');
        buffer_printf(out, "%.*s%s", space != NULL ? (int)(space - clipped.data) : 0, clipped.data,
                      more);
    }
    buffer_free(&clipped);
}

void fit_padded(struct buffer *out, const char *text, int width)
{
    struct buffer clipped = {0};
    int spare = abs(width) - fit_clipped(&clipped, text, abs(width));

    buffer_printf(out, "%*s%s%*s", width < 0 ? spare : 0, "", clipped.data, width < 0 ? 0 : spare,
                  "");
    buffer_free(&clipped);
}
