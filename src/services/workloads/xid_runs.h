/*
 * Who held one device at each of its Xids. The Xids of a code are numbered from 1 by the device's
 * running total, and a run is a stretch of them that came under the same holders. Pure and bounded.
 */
#pragma once

#include "services/workloads/holder_list.h"

enum {
    MAX_XID_RUNS = 64 /* the oldest go first */
};

struct xid_run {
    unsigned code;
    uint64_t first, last;
    struct holder_list *holders; /* NULL for nobody, or not known */
};

/* Starts zeroed. */
struct xid_runs {
    struct xid_run *items; /* the oldest first; those of one code do not overlap */
    size_t count;
};

void xid_runs_clear(struct xid_runs *runs);

/* Copies the holders. It replaces what was known of later Xids. */
void xid_runs_add(struct xid_runs *runs, struct xid_run run);

/* Forgets the Xids of the code from that number on. */
void xid_runs_cut(struct xid_runs *runs, unsigned code, uint64_t first);

/* Of the Xids in `wanted`: the newest stretch that has one set of holders. */
struct xid_run xid_runs_newest(const struct xid_runs *runs, struct xid_run wanted);

/* An attached exporter may know of other holders than the engine's own does. */
enum runs_owner {
    RUNS_OWN,
    RUNS_ATTACHED,
    RUNS_OWNERS
};

struct saved_runs {
    int64_t version;
    ARRAY_OF(struct xid_run) of[RUNS_OWNERS];
};

extern const struct schema xid_run_schema, saved_runs_schema;

/*
 * A saved text has the runs of both owners. Saving gives a text of at most `limit` bytes, to be
 * freed, with as many of the newest runs as fit. `text` may be NULL.
 */
char *xid_runs_save(const struct xid_runs *runs, enum runs_owner owner, const char *text,
                    size_t limit);
void xid_runs_load(struct xid_runs *runs, enum runs_owner owner, const char *text);
