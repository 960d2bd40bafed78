#include "config/counters_text.h"

#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    LAST_CHARACTER = 0x10ffff,
    STRAY_BYTE
};

/* Steps past one character, or one stray byte. */
static uint32_t next_character(iconv_t decoder, const char **at, const char *end)
{
    wchar_t point = STRAY_BYTE;
    char *in = (char *)*at, *out = (char *)&point;
    size_t left = (size_t)min_i64(end - *at, 4), room = sizeof(point);

    iconv(decoder, &in, &left, &out, &room);
    *at = point <= LAST_CHARACTER ? in : *at + 1;
    return point <= LAST_CHARACTER ? (uint32_t)point : STRAY_BYTE;
}

/* Byte-order marks, which joined files have anywhere, and the marks that web pages leave. */
static bool is_invisible(uint32_t point)
{
    return point == 0xfeff || point == 0xad || point == 0x200b || point == 0x200e ||
           point == 0x200f || point == 0x2060;
}

static bool is_odd_space(uint32_t point)
{
    return (point < ' ' && point != '\t' && point != '\n') || (point >= 0x7f && point <= 0xa0) ||
           (point >= 0x2000 && point <= 0x200a) || point == 0x202f || point == 0x3000;
}

bool counters_decode(const char *bytes, size_t length, struct buffer *text, size_t *stray_line)
{
    /* This pair is built into the C library, so it needs no module and fails only for memory. */
    iconv_t decoder = iconv_open("WCHAR_T", "UTF-8");
    uint32_t point = '\n';
    size_t line = 1;

    if ((intptr_t)decoder == -1) {
        perror("warpgauge: iconv_open");
        abort();
    }
    buffer_add(text, "");
    *stray_line = 0;
    for (const char *at = bytes; length > 0 && at < bytes + length && point != 0;) {
        const char *start = at;
        uint32_t previous = point;
        point = next_character(decoder, &at, bytes + length);
        if (point == 0 || is_invisible(point) || (point == '\n' && previous == '\r'))
            continue;
        if (point == '\n' || point == '\r') {
            buffer_add(text, "\n");
            line++;
        } else if (point == STRAY_BYTE) {
            buffer_add(text, "\ufffd");
            *stray_line = *stray_line != 0 ? *stray_line : line;
        } else if (is_odd_space(point)) {
            buffer_add(text, " ");
        } else {
            buffer_append(text, start, (size_t)(at - start));
        }
    }
    iconv_close(decoder);
    return point != 0;
}
