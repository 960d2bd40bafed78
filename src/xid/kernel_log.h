/* Following the kernel log for Xids: /dev/kmsg, or a file in kmsg, dmesg or syslog form. */
#pragma once

#include "xid/pci_address.h"
#include "xid/xid.h"

struct event_base;
struct kernel_log;

struct kernel_log_client {
    void *context;
    void (*on_xid)(void *context, const struct pci_address *gpu, const struct xid *xid);
    /* The file has been replaced or has appeared: answer, later, with kernel_log_attach. */
    void (*on_reopen)(void *context);
};

struct kernel_log *kernel_log_new(struct event_base *loop, const char *path,
                                  const struct kernel_log_client *client);

/* Takes a descriptor of the path, or -1 if it could not be opened. What the first descriptor
 * already holds is history and is skipped; a later one is read from its start, once the one
 * before has been read to its end. Open a FIFO with O_NONBLOCK. */
void kernel_log_attach(struct kernel_log *log, int fd);
bool kernel_log_is_readable(int fd); /* false for -1, and for a kind of file that is refused */
void kernel_log_free(struct kernel_log *log);
