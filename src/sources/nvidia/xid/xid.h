/* An Xid: the driver's report of a fault. */
#pragma once

#include "base/util.h"

enum xid_origin {
    XID_FROM_NVML,
    XID_FROM_LOG,
};

/* Reports of one Xid from the two origins come at most this far apart. */
#define XID_PAIRING_SECONDS 10

/* In place of a MIG instance's id. */
enum {
    XID_WHOLE_GPU = -1,
    XID_MAX_INSTANCE = 63, /* a report that names a higher one counts for the whole GPU */
};

struct xid {
    enum xid_origin origin;
    unsigned code;
    int64_t at_ns;     /* monotonic */
    int64_t wall_ns;   /* since 1970 */
    bool from_backlog; /* logged while no engine ran, at `at_ns` or before */
    bool in_instance;  /* otherwise it concerns the whole GPU */
    unsigned instance; /* the MIG GPU instance's id */
    int pid;           /* 0 if not known */
    char process[32];
    char detail[160]; /* the rest of the kernel's line, printable; may be empty */
};

static inline int xid_scope(const struct xid *xid)
{
    return xid->in_instance && xid->instance <= XID_MAX_INSTANCE ? (int)xid->instance
                                                                 : XID_WHOLE_GPU;
}

/* What dcgm-exporter puts in `err_msg`, where alerts match on it; else our own name for it. */
const char *xid_message(unsigned code);

enum xid_severity {
    SEVERITY_UNSTATED,
    SEVERITY_NONFATAL,
    SEVERITY_FATAL,
};

/* Whether it is one of the NVLink 5 errors, 144 to 150, whose line states a severity. */
bool xid_has_severity(unsigned code);
enum xid_severity xid_severity(const struct xid *xid);

/* The action that the line of an Xid 154 asks for, numbered as in field 1523; else -1. */
int xid_recovery_action(const struct xid *xid);
