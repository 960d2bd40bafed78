/*
 * One GPU or MIG instance as the engine knows it. Others may read all of it, but change it only
 * through engine.h. An instance has a monitor of its own, and shares its GPU's workers and
 * journal.
 */
#pragma once

#include "engine/entity.h"
#include "engine/journal.h"
#include "engine/supervision/supervisor.h"

/* What the recorder has had fetched beside its fields. A time is 0 until it first has been. */
struct recent {
    int64_t processes_ns, power_ns;
    struct process_list processes;
    struct power_samples power;
};

struct gpu {
    unsigned id;        /* the `gpu` label; it stays with the card, or else with its PCI slot */
    unsigned slot;      /* below MAX_ENTITIES; a whole GPU's is its id */
    struct gpu *parent; /* NULL for a whole GPU */
    struct gpu *instances[MAX_INSTANCES]; /* by entity id */
    unsigned instance_count;
    int64_t wake_ns; /* beside the count, since each turn of the loop reads both of every GPU */
    int64_t made_after_ns; /* when an earlier instance with this id and UUID last answered, or 0 */
    struct engine *engine;
    struct entity entity;
    struct monitor monitor;
    struct journal journal;
    unsigned instance_capacity;
    struct compute_instances compute_instances;
    struct process_list processes; /* counts only while the reading of processes_field is valid */
    struct recent *recent;         /* or NULL */
    struct supervised supervised;
};

/* The lane, of the GPU or an instance, whose own calls hang or crash; NULL if there is none. */
const struct lane *gpu_is_unresponsive(const struct gpu *gpu);

/* Whether the driver no longer lists it at all. */
bool gpu_has_left_list(const struct gpu *gpu);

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
void gpu_start(struct gpu *gpu, const struct monitor_settings *settings, unsigned nvml_index);
void gpu_free(struct gpu *gpu);
void gpu_advance(struct gpu *gpu, int64_t now_ns);
void gpu_touch(struct gpu *gpu); /* something changed: advance it soon */
/* Whether the monitor has taken it. If not, the GPU may have been freed. */
bool gpu_take_reply(struct gpu *gpu, enum source source, const struct reply *reply);
