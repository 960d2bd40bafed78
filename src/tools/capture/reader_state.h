/* What the parts of the reader share. */
#pragma once

#include "base/buffer.h"
#include "tools/capture/capture.h"
#include "tools/capture/guarded_db.h"

struct capture_reader {
    struct guarded_db file;
    struct capture_header *headers; /* one for each GPU, and at least one */
    size_t gpu_count, gpu;          /* the second is the one selected */
    struct capture_ending ending;
    struct capture_trace trace;
    size_t name_bytes;
    int64_t last_row, last_event_row, length_ns, file_bytes;

    sqlite3_stmt *next_row;
    int64_t row, position_ns, row_end_ns, bytes_read;
    struct buffer block;
    size_t block_offset;
    char gap[32];
    double values[CAPTURE_MAX_METRICS];
};

/* The headers and the ending. It refuses a foreign, newer or damaged file. */
bool capture_read_headers(struct capture_reader *reader, struct reason *why);

/* The names, processes, notes and exact results. They are to be freed even after a failure. */
bool capture_read_trace(struct capture_reader *reader, struct reason *why);
void capture_free_trace(struct capture_trace *trace);
