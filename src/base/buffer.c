#include "base/buffer.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    PIPE_SECONDS = 10
};

static void reserve(struct buffer *buffer, size_t more)
{
    size_t needed = buffer->length + more + 1;

    if (buffer->data != NULL && needed <= buffer->capacity)
        return;
    buffer->capacity = needed + needed / 2 + 64;
    buffer->data = xrealloc(buffer->data, buffer->capacity, 1);
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t length)
{
    reserve(buffer, length);
    if (length > 0)
        memcpy(buffer->data + buffer->length, bytes, length);
    buffer->length += length;
    buffer->data[buffer->length] = '\0';
}

void buffer_add(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    for (size_t length = 0;;) {
        va_list arguments;

        reserve(buffer, length);
        size_t room = buffer->capacity - buffer->length;
        va_start(arguments, format);
        int wanted = vsnprintf(buffer->data + buffer->length, room, format, arguments);
        va_end(arguments);
        length = wanted > 0 ? (size_t)wanted : 0;
        if (length < room) {
            buffer->length += length;
            return;
        }
    }
}

void buffer_clear(struct buffer *buffer)
{
    buffer->length = 0;
    buffer_append(buffer, "", 0);
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

/* Returns 0 or an errno value. Whoever types at a terminal may take their time. */
static int await_more(int fd, int64_t deadline_ns)
{
    int wait_ms = isatty(fd) ? -1 : (int)(max_i64(deadline_ns - clock_now_ns(), 0) / MS);
    int ready = poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, wait_ms);

    return ready == 0 ? ETIME : ready < 0 && errno != EINTR ? errno : 0;
}

int buffer_read_file(struct buffer *buffer, const char *path, size_t limit)
{
    /* Opening a FIFO that has no writer must not block. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    int error = 0;
    size_t start = buffer->length;

    if (fd < 0)
        return errno;
    int64_t deadline_ns = clock_now_ns() + PIPE_SECONDS * SECOND;
    for (ssize_t got = 1; got != 0 && error == 0;) {
        char chunk[4096];
        got = read(fd, chunk, sizeof(chunk));
        if (got >= 0)
            buffer_append(buffer, chunk, (size_t)got);
        else if (errno == EAGAIN)
            error = await_more(fd, deadline_ns);
        else if (errno != EINTR)
            error = errno;
        if (buffer->length - start > limit)
            error = EFBIG;
    }
    close(fd);
    return error;
}

const char *buffer_read_problem(int error)
{
    _Static_assert(PIPE_SECONDS == 10, "the message names the limit");
    return error == ETIME ? "the pipe did not end within the limit of 10 s" : strerror(error);
}
