/* What the parts of the writer share. */
#pragma once

#include "base/buffer.h"
#include "base/text_map.h"
#include "tools/capture/destination.h"
#include "tools/capture/writer.h"

#include <pthread.h>
#include <sqlite3.h>

struct sample_block {
    size_t metric_count, count;
    int64_t start_ns, position_ns;
    struct buffer bytes;
};

struct capture_writer {
    pthread_mutex_t lock;
    struct destination file;
    bool keeps_old, has_data, failure_is_told;
    struct reason failure; /* the first; nothing but the ending is written after it */
    sqlite3 *db;
    struct sample_block blocks[CAPTURE_MAX_GPUS];
    size_t gpu_count;

    struct text_map names;
    size_t name_bytes, process_count, note_count, exact_count;
    struct buffer events; /* of struct capture_event, not yet written */
};

/* For these the caller holds the lock. The formats are SQLite's, of which %Q quotes text. */
void writer_execute(struct capture_writer *writer, const char *format, ...);

/* The statement has one parameter, which gets the bytes. They are cleared. */
void writer_insert_block(struct capture_writer *writer, struct buffer *bytes, const char *format,
                         ...);
void writer_flush_events(struct capture_writer *writer);
