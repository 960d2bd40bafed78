/* The engine: every GPU and watch, on one event loop. It never loads a vendor library. */
#pragma once

#include "config/selector.h"
#include "engine/gpu.h"

struct event_base;
struct findings_service;
struct launcher;

struct engine_settings {
    struct monitor_settings monitor; /* its buffer cap is for all GPUs together */
    int64_t driver_timeout_ns;
    const char *kernel_log; /* or NULL */
    bool simulated;         /* or open to injected faults */
    bool simulator;         /* the GPUs themselves are not real */
};

struct driver_state {
    const struct reason *why; /* NULL once NVML has listed a GPU */
    char version[VALUE_TEXT_SIZE];
    char cupti_path[VALUE_TEXT_SIZE];
    unsigned listed; /* how many GPUs NVML last listed */
    bool lists_none; /* it works, but has no GPU */
    bool
        has_mislaid_gpu; /* one that was known only by its index is yet to be found in a new list */
    bool launcher_lost;  /* which has ended the loop */
};

struct engine *engine_new(struct event_base *loop, struct launcher *launcher,
                          const struct engine_settings *settings);
void engine_free(struct engine *engine); /* after its watches */

/* The one party that is told what the engine learns. A GPU here is always a whole one. */
struct engine_observer {
    void *context;
    void (*on_xid)(void *context, struct gpu *gpu, const struct xid *xid); /* from NVML */
    /* After the store has taken it, and after the Xids that came with it. */
    void (*on_reply)(void *context, struct gpu *gpu, enum source source, const struct reply *reply);
    void (*on_change)(void *context, struct gpu *gpu); /* its lanes may have changed */
    void (*on_removal)(void *context, struct gpu *gpu);
    void (*on_turn)(void *context);
    void (*on_kernel_log)(void *context, int fd, int error); /* -1 comes with an errno value */
    /* Asked by the store, of an instance too, for a derived field. False if it is not its own. */
    bool (*derive)(const struct gpu *gpu, const struct field *field, struct reading *out);
};

void engine_observe(struct engine *engine, const struct engine_observer *observer); /* or NULL */
const struct engine_observer *engine_observer(const struct engine *engine);

/* The engine only keeps it, so that whoever has a GPU can ask for its findings. It may be NULL. */
void engine_set_findings(struct engine *engine, struct findings_service *findings);
struct findings_service *engine_findings(const struct engine *engine);

/* The launcher opens it, and the observer gets the answer. */
bool engine_ask_for_kernel_log(struct engine *engine);

/* Puts the Xid in the GPU's journal and, if it is new, has everything about the GPU checked. */
void engine_note_xid(struct gpu *gpu, const struct xid *xid, bool counted, bool grave);

const struct engine_settings *engine_settings(const struct engine *engine);
const struct driver_state *engine_driver(const struct engine *engine);

/* NULL if there is none. Do not keep the pointer beyond the current turn of the loop. */
struct gpu *engine_gpu(const struct engine *engine, unsigned id);

/* The next GPU by id; start with NULL. */
struct gpu *engine_next_gpu(const struct engine *engine, const struct gpu *previous);
#define FOR_EACH_GPU(variable, engine)                                             \
    for (struct gpu *variable = engine_next_gpu(engine, NULL); (variable) != NULL; \
         (variable) = engine_next_gpu(engine, variable))

/* How long the engine is known not to have run when it meant to, as in a paused machine. */
int64_t engine_paused_ns(const struct engine *engine);

/* Grows whenever anything that can be shown changes. */
uint64_t engine_generation(const struct engine *engine);
void engine_show_change(struct engine *engine); /* of what is kept outside the engine */

/* Whether GPUs that the driver has listed are yet to be added. */
bool engine_is_discovering(const struct engine *engine);

/* Has the driver's own power samples fetched into the whole GPU's `recent`. */
void engine_ask_for_power_samples(struct gpu *gpu);
/* The recorder's next list of its processes is to come from the driver, and not be a kept one. */
void engine_renew_processes(struct gpu *gpu);

/* Intervals count from here. */
int64_t engine_epoch_ns(const struct engine *engine);

/* Drops a GPU that has left the driver's list. */
void engine_remove_gpu(struct gpu *gpu);

/* A client's request for fields at an interval. GPUs that appear later are covered too. */
struct watch;
struct watch *watch_new(struct engine *engine, const struct field *const *fields, size_t count,
                        int64_t interval_ns, const struct selector *gpus);
/* The same for an unprivileged client: its device fields get only the time that others leave. */
struct watch *watch_new_for_guest(struct engine *engine, const struct field *const *fields,
                                  size_t count, int64_t interval_ns, const struct selector *gpus);
/* Either of those for some entities, whether they exist yet or not. An id may be ENTITY_EVERY. */
struct watch *watch_new_of_entities(struct engine *engine, const struct field *const *fields,
                                    size_t count, int64_t interval_ns,
                                    const struct entity_ref *entities, size_t entity_count,
                                    bool for_guest);
/*
 * The flight recorder's: every GPU and instance, once a second, with the processes in `recent`. It
 * is a guest that never samples, and no source counts as in use on its account.
 */
struct watch *watch_new_for_recorder(struct engine *engine, const struct field *const *fields,
                                     size_t count);
/*
 * For a new watch that no user asked for. The fields that a GPU lacks are not logged on its
 * account, and its first readings come after the users'. A slow driver may keep its last
 * `unhurried` fields waiting for minutes.
 */
void watch_put_in_background(struct watch *watch, size_t unhurried);
void watch_free(struct watch *watch); /* accepts NULL */

/* Its entries are in the order of the fields. NULL if the watch does not select the GPU or
 * instance. It covers the GPU of a selected instance too, and only that view has the fields that
 * are not per instance. */
const struct view *watch_view(const struct watch *watch, const struct gpu *gpu);

/* A selector selects only GPUs and GPU instances. */
bool watch_selects(const struct watch *watch, const struct entity *entity);

/* The entity's own value, or why it has none. The watch can read a selected entity's owners too. */
struct reading watch_read(const struct watch *watch, const struct entity *entity,
                          const struct field *field);

/* How many of the GPU numbers that it selects belong to no GPU; UINT_MAX if it selects all. */
unsigned watch_vacancies(const struct watch *watch);

/* Has its fields read at once, without ending the interval. */
void watch_refresh(struct watch *watch);

/* Has the store keep the samples of one of its fields for that long; see view_keep(). */
void watch_keep_history(struct watch *watch, unsigned field_id, int64_t keep_ns);

/* Has the field at that position read at an interval of its own. Call it in the turn that made it.
 */
void watch_set_interval(struct watch *watch, size_t index, int64_t interval_ns);

/* Reports leave out all but the first `count` fields. */
void watch_show_only(struct watch *watch, size_t count);

/* The watch is not to start or reshape counter sampling. Call it in the turn that made it. */
void watch_never_sample(struct watch *watch);

/* Puts the end of the interval off until the next call, or one and a half intervals. */
void watch_pace(struct watch *watch, bool ends_interval);

/* Call it as a round goes out, so that a mean that missed the round counts in the next. */
void watch_note_delivery(struct watch *watch);

/* Which profiling windows are worth waiting for. A source's first opening always is. */
enum awaited_windows {
    WINDOWS_NONE,
    WINDOWS_FIRST, /* those of fields that have no value yet */
    WINDOWS_ALL,
};

/* Whether a reading for the last interval is still to come. */
bool watch_is_awaiting(const struct watch *watch, enum awaited_windows windows);

/* Called after each turn in which something changed. It must not free the watch. */
void watch_on_change(struct watch *watch, void (*callback)(void *context), void *context);

/* These act on a GPU's collection, never on the GPU. `by` goes in its journal. */
void engine_hold(struct gpu *gpu, enum hold hold, const char *by);
void engine_restart(struct gpu *gpu, const char *by);

/* Whether the hold has taken effect: the counters are free, or every handle has been dropped. */
bool engine_is_settled(const struct gpu *gpu);

/* Ends isolation, tries everything again, and looks for new GPUs. */
void engine_rediscover(struct engine *engine);

struct worker_summary {
    enum worker_kind kind;
    int pid;       /* 0 before it is known */
    int gpu;       /* -1 for a shared worker */
    bool retiring; /* asked to end, and not yet gone */
};
size_t engine_list_workers(const struct engine *engine, struct worker_summary *out,
                           size_t capacity);
