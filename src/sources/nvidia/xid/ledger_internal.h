/* What the ledger shares with its saved form. */
#pragma once

#include "sources/nvidia/xid/ledger.h"

/* Totals and serials stop here, so that whatever is saved can be restored. */
#define XID_MAX_COUNT (INT64_C(1) << 52)

enum {
    XID_PAIRING_SLOTS = XID_PAIRING_SECONDS + 1,
    XID_SCOPES = XID_MAX_INSTANCE + 2,
};

/* The running total after the last Xid of a second that had any. */
struct xid_mark {
    int64_t at_ns;
    uint64_t total;
};

/* One code in one scope: an instance, or XID_WHOLE_GPU. */
struct xid_history {
    unsigned code;
    int scope;
    uint64_t total;
    struct xid_mark *marks;
    size_t mark_count;
    /* Xids that only `ahead` has reported, by their age in seconds at `clock_ns`. */
    uint32_t unpaired[XID_PAIRING_SLOTS];
    enum xid_origin ahead;
    int64_t clock_ns;
    uint64_t unlogged; /* counted by an earlier engine, which did not get to their lines */
};

struct xid_latest {
    struct xid xid;         /* the last that named this scope; its code is 0 if there is none */
    uint64_t serial;        /* orders the scopes' Xids */
    char *holders;          /* of this scope, at its Xids */
    char instance_uuid[64]; /* of the instance that the Xid hit; empty until that is known */
    bool instance_is_gone;
};

struct xid_ledger {
    struct xid_tally *tallies;
    size_t count, unknown_codes;
    struct xid_history *histories;
    size_t history_count;
    struct xid_latest *latest[XID_SCOPES]; /* by scope + 1; made when needed */
    uint64_t serial;
    struct recent_xid *recent; /* a ring, made at the first; it is not saved */
    uint64_t recent_end;
};

/* Finds or adds it. NULL if there is no room for another unknown code. */
struct xid_history *xid_ledger_history(struct xid_ledger *ledger, unsigned code, int scope);
struct xid_latest *xid_ledger_scope(struct xid_ledger *ledger, int scope);

/* Counts Xids at the history's clock. */
void xid_ledger_count(struct xid_ledger *ledger, struct xid_history *history, uint64_t count);

/* Forgets the unpaired reports that are too old by then. */
void xid_history_advance(struct xid_history *history, int64_t at_ns);
