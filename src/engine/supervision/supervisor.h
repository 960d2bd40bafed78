/*
 * Which worker serves which GPU, when workers start and end, and whose fault a hang or a crash is.
 * It does no I/O and reads no clock: the time is an argument, and its host carries out each effect.
 */
#pragma once

#include "base/log.h"
#include "engine/policy/monitor.h"
#include "engine/supervision/worker.h"

/* The first of the hangs, or of the crashes, that a lane has had in its own calls. */
struct suspicion {
    int64_t since_ns;
    enum status status;
};

/* A GPU or MIG instance, as far as workers go. An instance shares its GPU's workers. */
struct supervised {
    unsigned gpu_id, slot;
    struct supervised *whole; /* the GPU, which may be this one */
    struct monitor *monitor;
    void *context;

    /* The rest starts zeroed. */
    struct supervisor *supervisor;
    struct worker *workers[WORKER_KINDS];
    bool isolated[WORKER_KINDS];
    unsigned hangs[SOURCE_COUNT]; /* in a row */
    struct suspicion suspicions[SOURCE_COUNT];
    struct wait waits[SOURCE_COUNT];
    LIST_ENTRY(supervised) siblings;
};

struct supervisor_host {
    /* What is done to a worker process. None of these may call back. */
    const struct reason *(*spawn)(struct worker *worker, const char *visible); /* or NULL */
    /* False if there is no room. The host calls worker_flush() once there is. */
    bool (*send)(struct worker *worker, const struct request *request);
    void (*hang_up)(struct worker *worker); /* it sees this, closes its sessions and exits */
    bool (*kill)(struct worker *worker);    /* false if it is to be tried again */
    void (*forget)(struct worker *worker);  /* frees its link and its traces */
    void (*mention_memory_limit)(struct reason *why);
    void (*log)(enum log_level level, const char *format, ...) PRINTF_LIKE(2, 3);

    /* What the host is told. */
    void (*on_change)(struct supervisor *supervisor);  /* it is to be advanced soon */
    void (*on_lane_change)(struct supervised *entity); /* so is the entity */
    /* Whether the monitor has taken it. If not, the entity may have been withdrawn. */
    bool (*on_reply)(struct supervised *entity, enum source source, const struct reply *reply);
    void (*on_start)(struct worker *worker, const struct reply *reply); /* also one that failed */
    /* Of the shared NVML worker, which lists the GPUs. */
    void (*on_slow_start)(struct supervisor *supervisor, const char *call);
    void (*on_no_start)(struct supervisor *supervisor, const struct reason *why);
};

struct supervisor {
    const struct supervisor_host *host;
    void *context;
    int64_t driver_timeout_ns;
    size_t spare_pm_workers; /* how many isolated ones the memory limit leaves room for */

    /* The rest starts zeroed. */
    LIST_HEAD(, supervised) entities; /* every GPU by id, each followed by its instances */
    struct supervised *by_slot[MAX_ENTITIES];
    LIST_HEAD(, worker) workers;
    struct worker *shared[WORKER_KINDS]; /* NULL while nothing needs one */
    unsigned start_hangs[WORKER_KINDS], general_hangs[WORKER_KINDS];
};

void supervisor_enrol(struct supervisor *supervisor, struct supervised *entity);
void supervisor_withdraw(struct supervised *entity);
void supervisor_free_workers(struct supervisor *supervisor); /* without telling any lane */

/* Starts and ends workers, and returns when to call it next. A list of GPUs needs a worker too. */
int64_t supervisor_advance(struct supervisor *supervisor, bool wants_gpu_list, int64_t now_ns);

/* The shared worker, or a new one. */
struct worker *supervisor_shared(struct supervisor *supervisor, enum worker_kind kind,
                                 int64_t now_ns);

/* Ends a worker. Its lanes fail with `why`, or with NULL simply start again elsewhere. */
void supervisor_retire(struct worker *worker, const struct reason *why, int64_t now_ns);

/* NULL stands for a malformed reply. It may hang up on the worker, but does not free it. */
void supervisor_take_reply(struct worker *worker, const struct reply *reply, int64_t now_ns);
/* Frees the worker. Retire it first if its process never began. */
void supervisor_take_exit(struct worker *worker, int wait_status, int64_t now_ns);

/* Finds the entity a worker first, if it has none. */
void placement_send(struct supervised *entity, enum source source, const struct request *request,
                    int64_t now_ns);
/* Gives the lane a new process, disturbing other GPUs only if they are failing too. */
void placement_renew(struct supervised *entity, enum source source, int64_t now_ns);
/* Takes the lanes of an instance, or of a GPU and its instances, off a worker that carries on. */
void placement_detach(struct supervised *entity, enum worker_kind kind, int64_t now_ns);

/* When one of its lanes is next to be looked at. A worker that makes progress puts that off. */
int64_t blame_deadline_ns(struct supervised *entity, int64_t now_ns);
void blame_overdue_lanes(struct supervised *entity, int64_t now_ns);
