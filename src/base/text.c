#include "base/text.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

size_t text_utf8_length(const char *text)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;

    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return 0;
    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t point = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    return point < smallest[length] || point > 0x10ffff || surrogate ? 0 : length;
}

bool text_is_utf8(const char *text)
{
    for (size_t length; *text != '\0' && (length = text_utf8_length(text)) > 0;)
        text += length;
    return *text == '\0';
}

static bool is_control(const char *text)
{
    unsigned char first = (unsigned char)text[0];

    return first < 0x20 || first == 0x7f || (first == 0xc2 && (unsigned char)text[1] < 0xa0);
}

void text_make_printable(char *text)
{
    while (*text != '\0') {
        size_t length = text_utf8_length(text);
        if (length == 0 || is_control(text))
            *text++ = '?';
        else
            text += length;
    }
}

void text_append_quoted(struct buffer *out, const char *text)
{
    buffer_add(out, "\"");
    while (*text != '\0') {
        size_t length = text_utf8_length(text);
        if (length == 0)
            buffer_add(out, "\\ufffd");
        else if (is_control(text))
            buffer_printf(out, "\\u%04x", (unsigned char)text[length - 1]);
        else if (*text == '"' || *text == '\\')
            buffer_printf(out, "\\%c", *text);
        else
            buffer_append(out, text, length);
        text += length ? length : 1;
    }
    buffer_add(out, "\"");
}

/*
 * Takes `steps`, the differences between neighbours in one row of the usual table, down by up to
 * 64 rows. This is Myers' bit-parallel method: a word holds the differences within one column.
 */
static void descend(const char *rows, size_t row_count, const char *columns, int *steps,
                    size_t column_count)
{
    uint64_t places[UCHAR_MAX + 1] = {0}, rises = UINT64_MAX, falls = 0;

    for (size_t i = 0; i < row_count; i++)
        places[tolower((unsigned char)rows[i])] |= UINT64_C(1) << i;
    for (size_t j = 0; j < column_count; j++) {
        uint64_t top_rises = steps[j] > 0, top_falls = steps[j] < 0;
        uint64_t equal = places[tolower((unsigned char)columns[j])], seeds = equal | top_falls;
        uint64_t free_across = (((seeds & rises) + rises) ^ rises) | seeds;
        uint64_t free_down = equal | falls;
        uint64_t more = falls | ~(free_across | rises), less = rises & free_across;

        steps[j] = (int)(more >> (row_count - 1) & 1) - (int)(less >> (row_count - 1) & 1);
        more = more << 1 | top_rises;
        less = less << 1 | top_falls;
        rises = less | ~(free_down | more);
        falls = more & free_down;
    }
}

size_t text_distance(const char *a, const char *b)
{
    int steps[255];
    size_t a_length = strnlen(a, ARRAY_LEN(steps)), b_length = strnlen(b, ARRAY_LEN(steps));
    int distance = (int)a_length;

    for (size_t j = 0; j < b_length; j++)
        steps[j] = 1;
    for (size_t i = 0; i < a_length; i += 64)
        descend(a + i, a_length - i < 64 ? a_length - i : 64, b, steps, b_length);
    for (size_t j = 0; j < b_length; j++)
        distance += steps[j];
    return (size_t)distance;
}
