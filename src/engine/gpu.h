/*
 * One GPU or MIG instance as the engine knows it. Others may read all of it, but change it only
 * through engine.h. An instance has a monitor of its own, and shares its GPU's workers, health,
 * Xids and journal.
 */
#pragma once

#include "engine/journal.h"
#include "policy/health.h"
#include "xid/ledger.h"

struct gpu {
    unsigned id;        /* the `gpu` label; it stays with the PCI slot for the engine's life */
    unsigned slot;      /* below MAX_ENTITIES; a whole GPU's is its id */
    struct gpu *parent; /* NULL for a whole GPU */
    unsigned entity_id; /* DCGM's; an instance's changes with the layout */
    struct gpu *instances[MAX_INSTANCES]; /* by entity id */
    unsigned instance_count;
    int64_t wake_ns; /* beside the count, since each turn of the loop reads both of every GPU */
    struct engine *engine;
    struct monitor monitor;
    struct health *health;
    struct xid_ledger *xids;
    struct journal journal;
    struct process_list processes; /* counts only while the reading of processes_field is valid */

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

/* The GPU, then each of its instances. */
struct gpu *gpu_next_part(const struct gpu *gpu, const struct gpu *previous);
#define FOR_EACH_PART(variable, whole)                       \
    for (struct gpu *variable = (whole); (variable) != NULL; \
         (variable) = gpu_next_part(whole, variable))

static inline struct gpu *gpu_physical(struct gpu *gpu)
{
    return gpu->parent != NULL ? gpu->parent : gpu;
}

/* For the engine's own files. */
struct gpu *gpu_new(struct engine *engine, unsigned id, unsigned nvml_index);
void gpu_free(struct gpu *gpu);
void gpu_advance(struct gpu *gpu, int64_t now_ns);
void gpu_touch(struct gpu *gpu); /* something changed: advance it soon */
void gpu_take_reply(struct gpu *gpu, enum source source, const struct reply *reply);
void gpu_take_xid(struct gpu *gpu, const struct xid *xid);

/* NULL if its health can be told. Having no incident says nothing of a GPU that is not read. */
const struct reason *gpu_why_unjudged(const struct gpu *gpu);
