/* Growing text. A zeroed buffer is empty; once written to, `data` ends in a NUL. */
#pragma once

#include "base/util.h"

struct buffer {
    char *data;
    size_t length;
    size_t capacity;
};

void buffer_append(struct buffer *buffer, const void *bytes, size_t length);
void buffer_add(struct buffer *buffer, const char *text);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_clear(struct buffer *buffer); /* keeps the memory */
void buffer_free(struct buffer *buffer);

/*
 * Appends a whole file. Returns 0 or an errno value: EFBIG for a file over `limit` bytes, and ETIME
 * for a pipe that does not end in time.
 */
int buffer_read_file(struct buffer *buffer, const char *path, size_t limit);
const char *buffer_read_problem(int error); /* like strerror, but it explains ETIME */
