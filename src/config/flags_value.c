#include "config/flags_value.h"

#include "base/clock.h"

#include <inttypes.h>
#include <string.h>

/* The position of `word` among "a|b|c", or -1. */
static int64_t position_among(const char *words, const char *word)
{
    for (int64_t position = 0;; position++) {
        size_t length = strcspn(words, "|");
        if (length == strlen(word) && strncmp(words, word, length) == 0)
            return position;
        if (words[length] == '\0')
            return -1;
        words += length + 1;
    }
}

static bool store_bool(const struct flag *flag, const char *text, struct buffer *expected)
{
    bool on = position_among("1|t|T|true|TRUE|True", text) >= 0;

    if (!on && position_among("0|f|F|false|FALSE|False", text) < 0) {
        buffer_add(expected, "true or false");
        return false;
    }
    if (flag->value != NULL)
        *(bool *)flag->value = on;
    return true;
}

static bool read_number(const struct flag *flag, const char *text, int64_t *out)
{
    int64_t max = flag->max != 0 ? flag->max : INT64_MAX;

    if (flag->kind == FLAG_INTEGER)
        return parse_integer(text, flag->min, max, out);
    if (flag->kind == FLAG_DURATION)
        return parse_duration(text, out) && *out >= flag->min && *out <= max;
    *out = position_among(flag->placeholder, text);
    return *out >= 0;
}

static void describe_number(const struct flag *flag, struct buffer *out)
{
    if (flag->kind == FLAG_CHOICE) {
        buffer_printf(out, "one of %s", flag->placeholder);
    } else if (flag->kind == FLAG_INTEGER) {
        buffer_printf(out, "a whole number from %" PRId64, flag->min);
        if (flag->max != 0)
            buffer_printf(out, " to %" PRId64, flag->max);
    } else {
        buffer_add(out, "a duration such as 250ms, 30s or 1h30m");
        if (flag->min != 0)
            buffer_printf(out, ", at least %.10gs", to_seconds(flag->min));
        if (flag->max != 0)
            buffer_printf(out, ", at most %.10gs", to_seconds(flag->max));
    }
}

static bool store_number(const struct flag *flag, const char *text, struct buffer *expected)
{
    int64_t number = 0;

    if (!read_number(flag, text, &number)) {
        describe_number(flag, expected);
        return false;
    }
    if (flag->value != NULL)
        *(int64_t *)flag->value = number;
    return true;
}

static void extend_list(struct buffer *list, const char *text)
{
    if (list->length > 0)
        buffer_add(list, ",");
    buffer_add(list, text);
}

bool flag_store(const struct flag *flag, const char *text, struct buffer *expected)
{
    if (flag->kind == FLAG_BOOL)
        return store_bool(flag, text, expected);
    if (flag->kind != FLAG_TEXT && flag->kind != FLAG_LIST)
        return store_number(flag, text, expected);
    if (flag->value != NULL && flag->kind == FLAG_TEXT)
        *(const char **)flag->value = text;
    else if (flag->value != NULL)
        extend_list(flag->value, text);
    return true;
}
