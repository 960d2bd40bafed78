/* One fault, as the table stores it and the shim reads it. */
#pragma once

#include "base/buffer.h"

enum fault_kind {
    FAULT_XID,
    FAULT_FROZEN,
    FAULT_FROZEN_SM,
    FAULT_EMPTY,
    FAULT_STILL,
    FAULT_OVERFLOW,
    FAULT_IMPOSSIBLE,
    FAULT_BUSY,
    FAULT_DENIED,
    FAULT_ERROR,
    FAULT_HANG,
    FAULT_CRASH,
    FAULT_LOST,
    FAULT_NO_DRIVER,
    FAULT_MISMATCH,
    FAULT_SLOW,
    FAULT_KIND_COUNT
};

enum fault_until {
    UNTIL_CLEARED,
    UNTIL_SESSION, /* spares sessions begun after the fault */
    UNTIL_WORKER,  /* spares processes begun after the fault */
    UNTIL_COUNT
};

#define FAULT_UUID_SIZE 96

struct fault {
    enum fault_kind kind;
    enum fault_until until;
    int code;
    bool lock;
    int64_t delay_ns;           /* what a slow call takes */
    int64_t field;              /* NVML's id of a field value that the call must ask for, or 0 */
    int64_t instance;           /* the MIG instance that an Xid names, or UINT_MAX */
    int64_t count;              /* 0: without limit */
    int64_t begin_ns, end_ns;   /* monotonic */
    char call[64];              /* empty: every call */
    char uuid[FAULT_UUID_SIZE]; /* empty: every GPU */
};

/* Reads a fault that is written as in a scenario, less its "gpu". Times count from `now_ns`. */
bool fault_parse(const char *text, int64_t now_ns, struct fault *out, struct buffer *error);

const char *fault_kind_name(enum fault_kind kind);
