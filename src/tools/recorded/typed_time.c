#include "tools/recorded/typed_time.h"

#include "base/util.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct typed_time {
    struct tm parts;
    double fraction;
    bool has_date, has_offset;
    long offset; /* seconds east of UTC */
};

/* The local zone's own name also says whether it is summer time. */
static bool take_zone(const char *text, struct typed_time *typed)
{
    struct tm zone = {0};

    text += text[0] == ' ' && text[1] != '\0';
    tzset();
    typed->parts.tm_isdst = strcmp(text, tzname[0]) == 0   ? 0
                            : strcmp(text, tzname[1]) == 0 ? 1
                                                           : -1;
    if (text[0] == '\0' || typed->parts.tm_isdst >= 0)
        return true;
    const char *end = strptime(strcmp(text, "UTC") == 0 ? "Z" : text, "%z", &zone);
    typed->has_offset = true;
    typed->offset = zone.tm_gmtoff;
    return end != NULL && *end == '\0';
}

static bool take_parts(const char *text, struct typed_time *typed)
{
    static const char *const formats[] = {
        "%Y-%m-%dT%T", "%Y-%m-%d %T", "%Y-%m-%dT%R", "%Y-%m-%d %R", "%Y-%m-%d", "%T", "%R"};

    for (size_t i = 0; i < ARRAY_LEN(formats); i++) {
        *typed = (struct typed_time){.has_date = formats[i][1] == 'Y'};
        const char *end = strptime(text, formats[i], &typed->parts);
        if (end == NULL)
            continue;
        if (*end == '.' && strstr(formats[i], "%T") != NULL) {
            double unit = 1;
            for (end++; *end >= '0' && *end <= '9'; end++)
                typed->fraction += (*end - '0') * (unit /= 10);
        }
        return take_zone(end, typed);
    }
    return false;
}

static double seconds_of(const struct typed_time *typed, int days_later)
{
    struct tm parts = typed->parts;

    parts.tm_mday += days_later;
    return (double)(typed->has_offset ? timegm(&parts) - typed->offset : mktime(&parts)) +
           typed->fraction;
}

static double place_time_of_day(struct typed_time *typed, double now, double after)
{
    time_t near = (time_t)(isnan(after) ? now : after) + typed->offset;
    struct tm day;

    (typed->has_offset ? gmtime_r : localtime_r)(&near, &day);
    typed->parts.tm_year = day.tm_year;
    typed->parts.tm_mon = day.tm_mon;
    typed->parts.tm_mday = day.tm_mday;
    double same_day = seconds_of(typed, 0);
    return seconds_of(typed, isnan(after) ? -(same_day > now) : same_day <= after);
}

bool typed_time_parse(const char *text, double now, double after, double *out)
{
    struct typed_time typed;
    char *end;

    /* Not 0315, which was meant as a time of day, nor a count of milliseconds. */
    *out = strtod(text, &end);
    if (end != text && *end == '\0')
        return *out >= 1e9 && *out < 1e10;
    if (!take_parts(text, &typed))
        return false;
    if (!typed.has_date) {
        *out = place_time_of_day(&typed, now, after);
        return true;
    }
    struct tm date = {.tm_year = typed.parts.tm_year,
                      .tm_mon = typed.parts.tm_mon,
                      .tm_mday = typed.parts.tm_mday};
    timegm(&date); /* which makes February 31 a day in March */
    *out = seconds_of(&typed, 0);
    return date.tm_mday == typed.parts.tm_mday;
}
