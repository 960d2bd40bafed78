/* Finding Xids in lines of a kernel log, in kmsg, dmesg or syslog form. Pure. */
#pragma once

#include "sources/nvidia/xid/pci_address.h"
#include "sources/nvidia/xid/xid.h"

enum {
    XID_LINE_LIMIT = 2048,     /* bytes of a line that are looked at */
    XID_MAX_REPEATS = 1000000, /* the most that one "message repeated" line counts for */
};

enum line_kind {
    LINE_XID,
    LINE_GPU_FAILED,    /* the driver could not take up a GPU; only `gpu` counts */
    LINE_DRIVER_LOADED, /* neither this nor the next names a GPU */
    LINE_BOOTED,
};

struct xid_line {
    enum line_kind kind;
    struct pci_address gpu;
    struct xid xid; /* complete but for wall_ns */
    unsigned times; /* how many Xids the line stands for */
};

/* The driver tells of a lost GPU in several lines, which are one Xid 79. Start it zeroed. */
struct xid_parser {
    struct pci_address notice_gpu;
    unsigned notice_lines_left;
    struct bus_loss {
        struct pci_address gpu;
        int64_t until_ns;
        bool had_xid_line;
    } losses[32];
    size_t next_loss;
};

/* Takes any bytes, without the newline. True if they report a new Xid, or another line_kind. */
bool xid_parser_feed(struct xid_parser *parser, const char *line, size_t length, int64_t now_ns,
                     struct xid_line *out);
