/* A ledger as it is saved for the next engine of the same boot. */
#pragma once

#include "codec/codec.h"
#include "sources/nvidia/xid/ledger.h"

/* The running total after the last Xid of a second that had any. */
struct saved_total {
    int64_t at_ns, total;
};

struct saved_history {
    int xid, instance;
    int64_t unlogged;
    ARRAY_OF(struct saved_total) totals;
};

struct saved_latest {
    int instance, xid, pid;
    int64_t serial, at_ns;
    bool from_backlog, instance_is_gone;
    const char *process, *detail, *holders, *instance_uuid;
};

struct saved_ledger {
    ARRAY_OF(struct saved_history) counts;
    ARRAY_OF(struct saved_latest) latest;
};

/* It also holds each number to its range. */
extern const struct schema saved_ledger_schema;

/* With `reads_log`, an Xid whose line has not come in time is taken to have none. */
struct saved_ledger xid_ledger_save(const struct xid_ledger *ledger, bool reads_log, int64_t now_ns,
                                    struct arena *arena);

/*
 * Takes up a ledger that fits the schema; counts only ever rise by it. With `rereads_log`, the
 * backlog is about to be read from its start, so the lines of all the saved Xids may come. False if
 * it holds more than a ledger can.
 */
bool xid_ledger_restore(struct xid_ledger *ledger, const struct saved_ledger *saved,
                        bool rereads_log, int64_t now_ns);
