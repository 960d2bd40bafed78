/* One line per event on standard error, as key=value text or JSON. Any text is safe to pass. */
#pragma once

#include "base/util.h"

enum log_level {
    LEVEL_DEBUG,
    LEVEL_INFO,
    LEVEL_WARN,
    LEVEL_ERROR
};

struct log_pair {
    const char *key;
    const char *value; /* NULL leaves the pair out */
};

void log_configure(enum log_level lowest, bool json);
void log_set_level(enum log_level lowest);
/* From now on, lines that standard error has no room for are dropped and counted. One thread. */
void log_never_block(void);
void log_pairs(enum log_level level, const char *message, const struct log_pair *pairs,
               size_t count);
void log_printf(enum log_level level, const char *format, ...) PRINTF_LIKE(2, 3);
void log_lines(enum log_level level, const char *lines); /* one entry a line; accepts NULL */

#define log_debug(...) log_printf(LEVEL_DEBUG, __VA_ARGS__)
#define log_info(...) log_printf(LEVEL_INFO, __VA_ARGS__)
#define log_warn(...) log_printf(LEVEL_WARN, __VA_ARGS__)
#define log_error(...) log_printf(LEVEL_ERROR, __VA_ARGS__)
