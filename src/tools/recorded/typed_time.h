/* A time as an operator types it, or pastes it from a log or from our own output. */
#pragma once

#include <stdbool.h>

/*
 * Takes seconds since 1970, a date, a date and a time, or a time of day. It is local unless a zone
 * follows. A time of day means the last one up to `now`, or the first one after `after` if that is
 * not NAN.
 */
bool typed_time_parse(const char *text, double now, double after, double *out);
