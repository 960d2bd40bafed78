/* The state that the engine's own files share. */
#pragma once

#include "engine/engine.h"
#include "engine/entity_sources.h"
#include "engine/launcher.h"
#include "store/internal.h"

struct watch {
    struct engine *engine;
    const struct field **fields;
    int64_t *keep_ns, *own_interval_ns; /* for each field; 0 for none */
    size_t count, shown, unhurried;
    int64_t interval_ns;
    struct selector gpus;
    struct entity_ref *entities; /* selected as well */
    size_t entity_count;
    bool never_samples, is_guest, is_background, is_recorder;
    struct view *views[MAX_ENTITIES];
    struct view *layout_views[MAX_GPUS]; /* they keep a GPU's layout being read */
    void (*on_change)(void *context);
    void *context;
    LIST_ENTRY(watch) siblings;
};

struct discovery {
    bool wanted;   /* NVML is to be asked for its GPUs again */
    bool scanning; /* it has answered, and GPUs that we do not know are yet to be added */
    unsigned failures;
    int64_t retry_ns;
};

struct engine {
    struct event_base *loop;
    struct launcher *launcher;
    struct engine_settings settings;
    struct driver_state driver;
    struct gpu *gpus[MAX_ENTITIES];             /* by slot */
    uint32_t spent_serial;                      /* the highest of any instance that has gone */
    const struct entity_source *entity_sources; /* by kind */
    LIST_HEAD(, watch) watches;
    struct history_budget history_budget;
    struct supervisor supervisor;
    struct discovery discovery;
    struct engine_observer observer;   /* zeroed if there is none */
    struct findings_service *findings; /* or NULL */
    struct event *timer, *soon, *notices;
    int64_t epoch_ns;
    int64_t wake_ns, paused_ns; /* when the next turn is due; how late turns have been */
    uint64_t generation;
};

#define OBSERVE(engine, event, ...)                                          \
    ((engine)->observer.event != NULL                                        \
         ? (engine)->observer.event((engine)->observer.context, __VA_ARGS__) \
         : (void)0)

/* Has the loop advance the engine once the current callback has returned. */
void engine_wake(struct engine *engine);

/* If so, NVML must not be started. */
bool engine_has_released_gpu(const struct engine *engine);

/* Brings the watch's views of a GPU and its instances in line with what it selects. */
void watch_cover(struct watch *watch, struct gpu *gpu);
bool field_is_only_background(const struct engine *engine, const struct field *field);
void watch_uncover(struct watch *watch, struct gpu *gpu);

void instances_take_layout(struct gpu *gpu, const struct layout *layout);
/* Passes on to a GPU's instances what holds for it. */
void instances_follow(struct gpu *gpu);

/* Functions that return a time give the next moment at which they need to be called. */
int64_t discovery_advance(struct engine *engine, int64_t now_ns);
void discovery_take_start(struct engine *engine, const struct worker *worker,
                          const struct reply *reply);
void discovery_take_slow_start(struct engine *engine, const char *call);
void discovery_take_failure(struct engine *engine, const struct reason *why);
/* False if it is the identity of another known GPU. If this one had none, it has been freed. */
bool discovery_accept(struct gpu *gpu, const struct identity *identity);

extern const struct supervisor_host engine_as_host;
void engine_take_worker_notice(struct engine *engine, const struct notice *notice);

/* Every GPU, each followed by its instances. It is two loops, so `break` does not leave it. */
#define FOR_EACH_MONITORED(variable, engine) \
    FOR_EACH_GPU(variable##_whole, engine)   \
        FOR_EACH_PART(variable, variable##_whole)
