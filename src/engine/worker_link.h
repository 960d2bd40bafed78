/* The engine's end of one worker process. It never blocks. */
#pragma once

#include "engine/launcher.h"
#include "engine/wait.h"
#include "sources/nvidia/abi/call.h"

#include <sys/queue.h>

enum worker_state {
    WORKER_WAITING, /* for its turn to be spawned */
    WORKER_STARTING,
    WORKER_RUNNING,
    WORKER_RETIRING,
    WORKER_KILLED,
};

enum {
    SHARED = -1
};

struct event_base;

struct worker {
    enum worker_kind kind;
    int owner; /* a GPU, or SHARED */
    uint32_t token;
    int pid;
    enum worker_state state;
    int64_t since_ns;       /* in this state */
    struct wait wait;       /* for it to start, or to end */
    int64_t heard_ns;       /* when it last sent anything */
    bool pinged;            /* and not heard from since */
    bool visible[MAX_GPUS]; /* to CUDA */
    const struct call_trace *traces;
    LIST_ENTRY(worker) siblings;

    /* Gets each reply, or NULL for a malformed one. It may close the link, but not free it. */
    void (*on_reply)(void *context, struct worker *worker, const struct reply *reply);
    void *context;
    int fd;
    struct event *readable, *writable;
    STAILQ_HEAD(, queued_request) queue;
};

struct worker *worker_new(enum worker_kind kind, int owner);
void worker_free(struct worker *worker);

/* Fills in the order's kind and token. False with errno set. */
bool worker_spawn(struct worker *worker, struct event_base *loop, const struct launcher *launcher,
                  struct order *order);

/* Requests wait until the worker is running and its socket has room. */
void worker_send(struct worker *worker, const struct request *request);
void worker_set_state(struct worker *worker, enum worker_state state);

/* Makes a worker that runs send something soon. */
void worker_ping(struct worker *worker);

/* The worker sees this, closes its sessions and exits. */
void worker_hang_up(struct worker *worker);

/* The name of a trace's latest call, made safe. */
void worker_call_name(const struct worker *worker, unsigned trace, char *name, size_t size);
