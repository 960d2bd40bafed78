/*
 * A job's place in one GPU's ledger of Xids. It is saved together with the job's count, so each Xid
 * counts once whether the job or the ledger was saved last. Pure.
 */
#pragma once

#include "base/arena.h"
#include "sources/nvidia/xid/ledger.h"

enum {
    XID_PLACE_MAX_CODES = 1024
};

typedef ARRAY_OF(struct xid_tally) saved_xid_place;

struct xid_place {
    struct xid_count *marks; /* one for each code */
    size_t count;
    int64_t from_ns;  /* earlier Xids are not the job's */
    int64_t first_ns; /* when this engine first looked; 0 before */
};

typedef void xid_taker(void *context, unsigned code, uint64_t count);

/* `saved` is what xid_place_save gave in this boot, or NULL. */
struct xid_place xid_place_restore(const saved_xid_place *saved, int64_t from_ns);
saved_xid_place xid_place_save(const struct xid_place *place, struct arena *arena);
void xid_place_clear(struct xid_place *place);

/*
 * Moves to the ledger's end, and passes on the job's new Xids unless `take` is NULL. `instance` is
 * as for the ledger.
 */
void xid_place_advance(struct xid_place *place, const struct xid_ledger *ledger, int instance,
                       int64_t now_ns, xid_taker *take, void *context);

/* Call it after an advance over a ledger that holds all it will ever get of the past. */
void xid_place_expect_no_repeats(struct xid_place *place);
