/* Not iconv: its converters are modules that small container images leave out. */
#include "config/counters_text.h"

#include "base/text.h"

#include <string.h>

enum encoding {
    EIGHT_BIT, /* UTF-8, with Windows-1252 for any byte that is not */
    UTF16_LITTLE,
    UTF16_BIG
};

enum {
    REPLACEMENT = 0xfffd
};

struct input {
    const unsigned char *at, *end;
    enum encoding encoding;
};

static enum encoding detect_encoding(const unsigned char *bytes, size_t length)
{
    size_t zeros[2] = {0, 0};

    if (length >= 2 && memcmp(bytes, "\xff\xfe", 2) == 0)
        return UTF16_LITTLE;
    if (length >= 2 && memcmp(bytes, "\xfe\xff", 2) == 0)
        return UTF16_BIG;
    /* Without a mark, UTF-16 shows in the zero half of each ASCII character. */
    for (size_t i = 0; i < length; i++)
        zeros[i % 2] += bytes[i] == 0;
    if (zeros[0] + zeros[1] <= length / 8)
        return EIGHT_BIT;
    return zeros[1] > zeros[0] ? UTF16_LITTLE : UTF16_BIG;
}

static uint32_t peek_utf16(const struct input *in)
{
    if (in->end - in->at < 2)
        return REPLACEMENT;
    bool big = in->encoding == UTF16_BIG;
    return (uint32_t)in->at[!big] << 8 | in->at[big];
}

static uint32_t next_utf16(struct input *in)
{
    uint32_t unit = peek_utf16(in);

    /* A last odd byte is what `echo >>` leaves behind. */
    if (in->end - in->at < 2)
        return *in->at++ == '\n' ? '\n' : REPLACEMENT;
    in->at += 2;
    if (unit < 0xd800 || unit > 0xdfff)
        return unit;
    uint32_t low = peek_utf16(in);
    if (unit > 0xdbff || low < 0xdc00 || low > 0xdfff)
        return REPLACEMENT;
    in->at += 2;
    return 0x10000 + ((unit & 0x3ff) << 10 | (low & 0x3ff));
}

static uint32_t from_windows_1252(unsigned char byte)
{
    static const uint16_t unlike_latin_1[32] = {
        0x20ac, 0xfffd, 0x201a, 0x0192, 0x201e, 0x2026, 0x2020, 0x2021, 0x02c6, 0x2030, 0x0160,
        0x2039, 0x0152, 0xfffd, 0x017d, 0xfffd, 0xfffd, 0x2018, 0x2019, 0x201c, 0x201d, 0x2022,
        0x2013, 0x2014, 0x02dc, 0x2122, 0x0161, 0x203a, 0x0153, 0xfffd, 0x017e, 0x0178,
    };

    return byte < 0xa0 ? unlike_latin_1[byte - 0x80] : byte;
}

static uint32_t next_eight_bit(struct input *in)
{
    char ahead[5] = "";

    memcpy(ahead, in->at, (size_t)min_i64(4, in->end - in->at));
    size_t length = text_utf8_length(ahead);
    if (length == 0)
        return from_windows_1252(*in->at++);
    uint32_t point = *in->at++ & (length == 1 ? 0x7fU : 0x7fU >> length);
    while (--length > 0)
        point = point << 6 | (*in->at++ & 0x3fU);
    return point;
}

static void append_utf8(struct buffer *text, uint32_t point)
{
    static const unsigned char leads[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t length = 1U + (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    unsigned char bytes[4];

    for (size_t i = length - 1; i > 0; i--, point >>= 6)
        bytes[i] = (unsigned char)(0x80 | (point & 0x3f));
    bytes[0] = (unsigned char)(leads[length] | point);
    buffer_append(text, bytes, length);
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

bool counters_decode(const char *bytes, size_t length, struct buffer *text)
{
    buffer_add(text, "");
    if (length == 0)
        return true;
    const unsigned char *start = (const unsigned char *)bytes;
    struct input in = {start, start + length, detect_encoding(start, length)};

    for (uint32_t previous = 0; in.at < in.end;) {
        uint32_t point = in.encoding == EIGHT_BIT ? next_eight_bit(&in) : next_utf16(&in);
        if (point == 0)
            return false;
        if (point == '\r')
            buffer_add(text, "\n");
        else if (!is_invisible(point) && !(point == '\n' && previous == '\r'))
            append_utf8(text, is_odd_space(point) ? ' ' : point);
        previous = point;
    }
    return true;
}
