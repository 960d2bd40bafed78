/*
 * Writes the files of one folder on a thread, in order, so that the engine never waits for a disk.
 * What fails is reported as a trouble, and tried again before anything later is done.
 */
#pragma once

#include "base/buffer.h"
#include "base/trouble.h"

struct disk_writer;

enum disk_action {
    DISK_REPLACE,
    DISK_REPLACE_LASTING, /* even a new file is to survive a loss of power */
    DISK_APPEND,
    DISK_REMOVE,
};

/* `loss` says what a failure costs. Neither it nor the lock's name is copied. */
struct disk_writer *disk_writer_new(const char *folder, const char *lock_name, enum trouble trouble,
                                    const char *loss);
void disk_writer_free(struct disk_writer *writer); /* gives the disk a few seconds; accepts NULL */

/* Takes the bytes. It replaces what waits for the same file, so append only when it is idle. */
void disk_writer_add(struct disk_writer *writer, enum disk_action action, const char *name,
                     struct buffer *bytes);
bool disk_writer_is_idle(struct disk_writer *writer);
