/* An Xid: the driver's report of a fault. */
#pragma once

#include "base/util.h"

enum xid_origin {
    XID_FROM_NVML,
    XID_FROM_LOG,
};

struct xid {
    enum xid_origin origin;
    unsigned code;
    int64_t at_ns;   /* monotonic */
    int64_t wall_ns; /* since 1970 */
    int pid;         /* 0 if not known */
    char process[32];
    char detail[160]; /* the rest of the kernel's line, printable; may be empty */
};

/* What dcgm-exporter puts in `err_msg`, where alerts match on it; else our own name for it. */
const char *xid_message(unsigned code);
