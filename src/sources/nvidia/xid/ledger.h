/* One GPU's Xids, each counted once however many ways it is reported. Pure and bounded. */
#pragma once

#include "sources/nvidia/xid/xid.h"

enum {
    /* Every code of the catalog is tallied, and this many others. The rest only become `latest`. */
    XID_LEDGER_MAX_UNKNOWN_CODES = 32,
    XID_MAX_HOLDERS_BYTES = 16384,
    XID_LEDGER_RECENT = 1024,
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

/* The codes seen so far, in ascending order, whichever instance they hit. */
size_t xid_ledger_tallies(const struct xid_ledger *ledger, const struct xid_tally **out);

/*
 * In what follows, an `instance` takes in the Xids that name it or no instance, and XID_WHOLE_GPU
 * takes in all.
 */

/* The last XID_LEDGER_RECENT that were counted as they happened, each once, by a cursor. */
struct recent_xid {
    unsigned code;
    int scope;
    int64_t at_ns;
};
uint64_t xid_ledger_end(const struct xid_ledger *ledger); /* a cursor that is past them all */
bool xid_ledger_next(const struct xid_ledger *ledger, int instance, uint64_t *cursor,
                     struct recent_xid *out);

/* NULL before the first, and once its cause has been cleared. */
const struct xid *xid_ledger_latest(const struct xid_ledger *ledger, int instance);

/* Never too few. Within the last hour it may include Xids of up to a second before `since_ns`;
 * further back, a long storm is remembered more coarsely. */
uint64_t xid_ledger_count_since(const struct xid_ledger *ledger, unsigned code, int instance,
                                int64_t since_ns);

/* The same two for just the Xids that name the instance, or with XID_WHOLE_GPU name none. */
const struct xid *xid_ledger_own_latest(const struct xid_ledger *ledger, int scope);
uint64_t xid_ledger_own_count_since(const struct xid_ledger *ledger, unsigned code, int scope,
                                    int64_t since_ns);

/* Xids up to that time are no longer the latest. They stay counted. */
void xid_ledger_clear_latest(struct xid_ledger *ledger, int64_t until_ns);

/*
 * Says which instance has this id now, or with NULL that none has. One that is made anew does not
 * have the old one's latest Xid. True if that changed anything.
 */
bool xid_ledger_note_instance(struct xid_ledger *ledger, int instance, const char *uuid,
                              int64_t made_after_ns);

/* A text that says who held the instance, or the GPU, at its Xids; NULL until it is set. */
const char *xid_ledger_holders(const struct xid_ledger *ledger, int instance);
/* False if the instance is out of range, or the text is too long. */
bool xid_ledger_set_holders(struct xid_ledger *ledger, int instance, const char *text);
