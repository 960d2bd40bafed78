#include "base/log.h"

#include "base/clock.h"
#include "base/text.h"

#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum {
    READER_PATIENCE_MS = 50
};

static enum log_level lowest_level = LEVEL_INFO;
static bool as_json, may_drop;
static size_t dropped_lines;

void log_configure(enum log_level lowest, bool json)
{
    lowest_level = lowest;
    as_json = json;
}

void log_set_level(enum log_level lowest)
{
    lowest_level = lowest;
}

void log_never_block(void)
{
    may_drop = true;
}

static const char *level_name(enum log_level level)
{
    static const char *const names[] = {"DEBUG", "INFO", "WARN", "ERROR"};

    return names[level];
}

static bool needs_quotes(const char *value)
{
    for (const char *c = value; *c != '\0'; c++) {
        if (*c <= ' ' || *c > '~' || strchr("\"=\\", *c) != NULL)
            return true;
    }
    return *value == '\0';
}

static void add_pair(struct buffer *line, const char *key, const char *value)
{
    if (as_json)
        buffer_printf(line, "%s\"%s\":", line->length ? "," : "{", key);
    else
        buffer_printf(line, "%s%s=", line->length ? " " : "", key);
    if (as_json || needs_quotes(value))
        text_append_quoted(line, value);
    else
        buffer_add(line, value);
}

static void add_time(struct buffer *line)
{
    int64_t now = clock_wall_ns();
    time_t seconds = now / SECOND;
    struct tm parts;
    char text[40];
    size_t length = strftime(text, sizeof(text), "%FT%T", gmtime_r(&seconds, &parts));

    snprintf(text + length, sizeof(text) - length, ".%03dZ", (int)(now % SECOND / MS));
    add_pair(line, "time", text);
}

/* O_NONBLOCK would change the stream for all who share it, so we look before each write. */
static bool write_text(const char *text, size_t length)
{
    struct pollfd stream = {fileno(stderr), POLLOUT, 0};

    for (size_t at = 0; at < length; at += PIPE_BUF) {
        if (may_drop && poll(&stream, 1, dropped_lines > 0 ? 0 : READER_PATIENCE_MS) <= 0)
            return false;
        fwrite(text + at, 1, length - at < PIPE_BUF ? length - at : PIPE_BUF, stderr);
    }
    return true;
}

static bool write_line(enum log_level level, const char *message, const struct log_pair *pairs,
                       size_t count)
{
    struct buffer line = {0};

    add_time(&line);
    add_pair(&line, "level", level_name(level));
    add_pair(&line, "msg", message);
    for (size_t i = 0; i < count; i++) {
        if (pairs[i].value != NULL)
            add_pair(&line, pairs[i].key, pairs[i].value);
    }
    buffer_add(&line, as_json ? "}\n" : "\n");
    bool written = write_text(line.data, line.length);
    buffer_free(&line);
    return written;
}

static void own_up_to_dropped_lines(void)
{
    char message[96];

    snprintf(message, sizeof(message), "log lines dropped while standard error was not read: %zu",
             dropped_lines);
    if (write_line(LEVEL_WARN, message, NULL, 0))
        dropped_lines = 0;
}

void log_pairs(enum log_level level, const char *message, const struct log_pair *pairs,
               size_t count)
{
    if (level < lowest_level)
        return;
    if (dropped_lines > 0)
        own_up_to_dropped_lines();
    if (!write_line(level, message, pairs, count))
        dropped_lines++;
}

void log_printf(enum log_level level, const char *format, ...)
{
    char message[1024];
    va_list arguments;

    if (level < lowest_level)
        return;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    log_pairs(level, message, NULL, 0);
}

void log_lines(enum log_level level, const char *lines)
{
    while (lines != NULL && *lines != '\0') {
        size_t length = strcspn(lines, "\n");
        log_printf(level, "%.*s", (int)length, lines);
        lines += length + (lines[length] != '\0');
    }
}
