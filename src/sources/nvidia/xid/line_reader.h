/* Whole lines from a descriptor that is still being written: a file, a FIFO or /dev/kmsg. */
#pragma once

#include "sources/nvidia/xid/line_parser.h"

enum line_result {
    LINE_READY,
    LINE_AGAIN,   /* bytes were used up without ending a line */
    LINE_BLOCKED, /* wait until the descriptor is readable */
    LINE_AT_END,  /* nothing more for now, and readiness will not tell when there is */
};

struct line_reader {
    int fd;
    bool is_file;
    char chunk[8192]; /* /dev/kmsg refuses a read smaller than its record */
    size_t chunk_used, chunk_length;
    char line[XID_LINE_LIMIT];
    size_t line_length;
    int64_t line_bytes; /* used up since the last whole line */
    char tail[128];     /* a file's last bytes read: if they change, it was truncated */
    size_t tail_length;
    char head[128]; /* its first bytes, which a copy that is still being written has too */
    size_t head_length;
    int64_t waits_until_ns; /* for such a copy to reach our position; otherwise 0 */
};

/* Borrows the descriptor, and goes on from its present position. */
void line_reader_start(struct line_reader *reader, int fd, bool is_file);

/* Changes to a file that has replaced this one. What it repeats of the old is not read again. */
void line_reader_move(struct line_reader *reader, int fd);

/* Reads at most once. A ready line is `reader->line`, cut to fit, until the next call. */
enum line_result line_reader_next(struct line_reader *reader, size_t *length);

/* At the end of the input: makes a last line that has no newline ready, if there is one. */
enum line_result line_reader_finish(struct line_reader *reader, size_t *length);

/* For a file: the offset just after the last whole line. */
int64_t line_reader_offset(const struct line_reader *reader);
