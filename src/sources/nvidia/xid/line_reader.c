#include "sources/nvidia/xid/line_reader.h"

#include "base/clock.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define COPY_WAIT_NS (2 * SECOND)

/* The bytes just before the position; returns how many the file still has. */
static size_t read_tail(const struct line_reader *reader, char *to)
{
    off_t end = lseek(reader->fd, 0, SEEK_CUR);
    off_t wanted = min_i64(end, sizeof(reader->tail));
    ssize_t got = wanted > 0 ? pread(reader->fd, to, (size_t)wanted, end - wanted) : 0;

    return got > 0 ? (size_t)got : 0;
}

void line_reader_start(struct line_reader *reader, int fd, bool is_file)
{
    reader->fd = fd;
    reader->is_file = is_file;
    reader->chunk_used = reader->chunk_length = reader->line_length = 0;
    reader->line_bytes = 0;
    reader->tail_length = is_file ? read_tail(reader, reader->tail) : 0;
    reader->head_length = 0;
    reader->waits_until_ns = 0;
}

void line_reader_move(struct line_reader *reader, int fd)
{
    /* The next refill starts again from the top unless the same bytes stand before there. */
    lseek(fd, lseek(reader->fd, 0, SEEK_CUR), SEEK_SET);
    reader->fd = fd;
}

static size_t read_head(const struct line_reader *reader, char *to)
{
    return (size_t)max_i64(pread(reader->fd, to, sizeof(reader->head), 0), 0);
}

/* `dmesg >FILE` empties the file, and then writes again what we have read. */
static bool awaits_copy(struct line_reader *reader)
{
    char head[sizeof(reader->head)], last;
    size_t length = read_head(reader, head);

    if (memcmp(head, reader->head, length < reader->head_length ? length : reader->head_length) !=
            0 ||
        pread(reader->fd, &last, 1, lseek(reader->fd, 0, SEEK_CUR) - 1) == 1)
        return false;
    if (reader->waits_until_ns == 0)
        reader->waits_until_ns = clock_now_ns() + COPY_WAIT_NS;
    return clock_now_ns() < reader->waits_until_ns;
}

/* The size alone would miss a file that has already grown back. */
static bool was_truncated(const struct line_reader *reader)
{
    char tail[sizeof(reader->tail)];
    size_t length = read_tail(reader, tail);

    return length != reader->tail_length || memcmp(tail, reader->tail, length) != 0;
}

static void extend_tail(struct line_reader *reader)
{
    size_t size = sizeof(reader->tail);
    size_t added = reader->chunk_length < size ? reader->chunk_length : size;
    size_t kept = reader->tail_length < size - added ? reader->tail_length : size - added;

    memmove(reader->tail, reader->tail + reader->tail_length - kept, kept);
    memcpy(reader->tail + kept, reader->chunk + reader->chunk_length - added, added);
    reader->tail_length = kept + added;
}

static enum line_result refill(struct line_reader *reader)
{
    if (reader->is_file && was_truncated(reader)) {
        if (awaits_copy(reader))
            return LINE_AT_END;
        /* A copy may have been completed since the first look. */
        if (!was_truncated(reader))
            return LINE_AGAIN;
        lseek(reader->fd, 0, SEEK_SET);
        line_reader_start(reader, reader->fd, true);
    }
    reader->waits_until_ns = 0;
    if (reader->is_file && reader->head_length < sizeof(reader->head))
        reader->head_length = read_head(reader, reader->head);
    ssize_t got = read(reader->fd, reader->chunk, sizeof(reader->chunk));
    if (got > 0) {
        reader->chunk_used = 0;
        reader->chunk_length = (size_t)got;
        extend_tail(reader);
        return LINE_AGAIN;
    }
    /* EPIPE: the kernel overwrote records before we read them, and goes on at the oldest left. */
    if (got < 0 && (errno == EPIPE || errno == EINTR))
        return LINE_AGAIN;
    return got < 0 && errno == EAGAIN ? LINE_BLOCKED : LINE_AT_END;
}

static enum line_result end_line(struct line_reader *reader, size_t *length)
{
    reader->line_bytes = 0;
    *length = reader->line_length;
    reader->line_length = 0;
    return LINE_READY;
}

enum line_result line_reader_finish(struct line_reader *reader, size_t *length)
{
    return reader->line_length > 0 ? end_line(reader, length) : LINE_AT_END;
}

enum line_result line_reader_next(struct line_reader *reader, size_t *length)
{
    if (reader->chunk_used == reader->chunk_length)
        return refill(reader);
    while (reader->chunk_used < reader->chunk_length) {
        char byte = reader->chunk[reader->chunk_used++];
        reader->line_bytes++;
        if (byte == '\n')
            return end_line(reader, length);
        /* A writer that ignores a truncation leaves a hole of NULs before its next line. */
        if (byte != '\0' && reader->line_length < sizeof(reader->line))
            reader->line[reader->line_length++] = byte;
    }
    return LINE_AGAIN;
}

int64_t line_reader_offset(const struct line_reader *reader)
{
    return lseek(reader->fd, 0, SEEK_CUR) - (int64_t)(reader->chunk_length - reader->chunk_used) -
           reader->line_bytes;
}
