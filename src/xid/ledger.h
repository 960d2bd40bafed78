/* One GPU's Xids, each counted once however many ways it is reported. Pure and bounded. */
#pragma once

#include "xid/xid.h"

enum {
    /* Every code of the catalog is tallied, and this many others. The rest only become `latest`. */
    XID_LEDGER_MAX_UNKNOWN_CODES = 32
};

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

/* Never too few. Within the last hour it may include Xids of up to a second before `since_ns`;
 * further back, a long storm is remembered more coarsely. */
uint64_t xid_ledger_count_since(const struct xid_ledger *ledger, unsigned code, int64_t since_ns);
