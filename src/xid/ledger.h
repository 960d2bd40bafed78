/* One GPU's Xids, each counted once however many ways it is reported. Pure and of fixed size. */
#pragma once

#include "xid/xid.h"

struct xid_tally {
    unsigned code;
    uint64_t total;
};

struct xid_ledger;

struct xid_ledger *xid_ledger_new(void);
void xid_ledger_free(struct xid_ledger *ledger);

/* False if it is the second report of an Xid that has been counted. */
bool xid_ledger_add(struct xid_ledger *ledger, const struct xid *xid);

const struct xid *xid_ledger_latest(const struct xid_ledger *ledger); /* NULL before the first */

/* The codes seen so far, in ascending order. */
size_t xid_ledger_tallies(const struct xid_ledger *ledger, const struct xid_tally **out);

uint64_t xid_ledger_count_since(const struct xid_ledger *ledger, unsigned code, int64_t since_ns);
