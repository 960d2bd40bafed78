#include "base/clock.h"

#include "base/util.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static int64_t read_clock(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

int64_t clock_now_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int64_t clock_wall_ns(void)
{
    return read_clock(CLOCK_REALTIME);
}

int64_t clock_thread_cpu_ns(void)
{
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

void clock_sleep_ns(int64_t duration_ns)
{
    struct timespec left = {.tv_sec = duration_ns / SECOND, .tv_nsec = duration_ns % SECOND};

    while (duration_ns > 0 && nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

struct timeval clock_timeval(int64_t duration_ns)
{
    int64_t us = duration_ns > 0 ? duration_ns / 1000 + 1 : 0;

    return (struct timeval){.tv_sec = us / 1000000, .tv_usec = us % 1000000};
}

/* Consumes a unit and returns its length in nanoseconds, or 0. */
static double take_unit(const char **text)
{
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"ns", 1},   {"us", 1e3},   {"ms", 1e6},   {"s", 1e9},
                 {"m", 60e9}, {"h", 3600e9}, {"d", 86400e9}};

    for (size_t i = 0; i < ARRAY_LEN(units); i++) {
        size_t length = strlen(units[i].name);
        if (strncmp(*text, units[i].name, length) == 0) {
            *text += length;
            return units[i].ns;
        }
    }
    return 0;
}

bool parse_duration(const char *text, int64_t *out_ns)
{
    double total = 0;
    const char *at = text;

    do {
        char *end;
        double number = strtod(at, &end);
        if (end == at || end != at + strspn(at, "0123456789."))
            return false;
        bool bare = at == text && *end == '\0';
        at = end;
        double unit = bare ? 1e9 : take_unit(&at);
        if (unit == 0)
            return false;
        total += number * unit;
    } while (*at != '\0');
    if (total > 1e18)
        return false;
    *out_ns = (int64_t)(total + 0.5);
    return true;
}
