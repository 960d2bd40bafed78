/* Following the kernel log for Xids: /dev/kmsg, or a file in kmsg, dmesg or syslog form. */
#pragma once

#include "sources/nvidia/xid/backlog.h"

struct event_base;
struct kernel_log;

struct kernel_log_client {
    void *context;
    void (*on_line)(void *context, const struct xid_line *line); /* once for each repeat */
    /* The file has been replaced or has appeared: answer, later, with kernel_log_attach. */
    void (*on_reopen)(void *context);
    void (*on_read)(void *context); /* after some lines, and when the backlog has been read */
};

/* `start` says how much of what the log holds already is read. */
struct kernel_log *kernel_log_new(struct event_base *loop, const char *path,
                                  const struct kernel_log_client *client,
                                  const struct backlog_start *start);

/* False while there is no place to go on from: with no log, or within a repeated line. */
bool kernel_log_place(const struct kernel_log *log, struct log_place *out);
const struct backlog *kernel_log_backlog(const struct kernel_log *log);

/* Takes a descriptor of the path, or -1 if it could not be opened. What the first descriptor
 * already holds is the backlog; a later one is read from its start, once the one before has been
 * read to its end. Open a FIFO with O_NONBLOCK. */
void kernel_log_attach(struct kernel_log *log, int fd);
bool kernel_log_is_readable(int fd); /* false for -1, and for a kind of file that is refused */
void kernel_log_free(struct kernel_log *log);
