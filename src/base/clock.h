/* Time, in nanoseconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/time.h>

#define MS INT64_C(1000000)
#define SECOND INT64_C(1000000000)
#define NEVER INT64_MAX

int64_t clock_now_ns(void);  /* monotonic: for every deadline and age */
int64_t clock_wall_ns(void); /* since 1970: only for showing */
int64_t clock_thread_cpu_ns(void);
void clock_sleep_ns(int64_t duration_ns);

/* Rounded up, so that a timer never fires early; negative durations become zero. */
struct timeval clock_timeval(int64_t duration_ns);

/* "90", "1.5s", "250ms", "10m", "1h30m": a bare number is seconds. Negative ones are refused. */
bool parse_duration(const char *text, int64_t *out_ns);

static inline double to_seconds(int64_t duration_ns)
{
    return (double)duration_ns / 1e9;
}
