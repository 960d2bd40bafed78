/* One GPU as the engine knows it. Others may read all of it, but change it only through engine.h.
 */
#pragma once

#include "engine/journal.h"
#include "policy/health.h"
#include "xid/ledger.h"

struct gpu {
    unsigned id; /* the `gpu` label; it stays with the PCI slot for the engine's life */
    struct engine *engine;
    struct monitor monitor;
    struct health *health;
    struct xid_ledger *xids;
    struct journal journal;
    struct process_list processes; /* counts only while the reading of processes_field is valid */

    int64_t wake_ns;
    struct worker *workers[WORKER_KINDS];
    bool isolated[WORKER_KINDS];
    unsigned hangs[SOURCE_COUNT]; /* in a row */
};

/*
 * What a watcher is to show for a field. Unlike entry->reading it covers derived fields: for those
 * only the status counts, except that FIELD_XID holds the latest Xid, or 0 before the first.
 */
struct reading gpu_read(const struct gpu *gpu, const struct view_entry *entry);

/* Whether the source is in use and has given a believed reading since it last failed. */
bool gpu_source_is_up(const struct gpu *gpu, enum source source);

/* For the engine's own files. */
struct gpu *gpu_new(struct engine *engine, unsigned id, unsigned nvml_index);
void gpu_free(struct gpu *gpu);
void gpu_advance(struct gpu *gpu, int64_t now_ns);
void gpu_touch(struct gpu *gpu); /* something changed: advance it soon */
void gpu_take_reply(struct gpu *gpu, enum source source, const struct reply *reply);
void gpu_take_xid(struct gpu *gpu, const struct xid *xid);

/* NULL if its health can be told. Having no incident says nothing of a GPU that is not read. */
const struct reason *gpu_why_unjudged(const struct gpu *gpu);
