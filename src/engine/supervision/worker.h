/* What the supervisor knows of one worker process, and the requests that wait for it. */
#pragma once

#include "model/messages.h"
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
    SHARED = -1,
    VISIBLE_LIST_SIZE = MAX_GPUS * 41, /* a pm worker's CUDA_VISIBLE_DEVICES */
};

/* The looks that the supervisor has taken while it waits for one thing from a worker. */
struct wait {
    int64_t began_ns, looked_ns;
    unsigned looks;        /* before which the worker had run */
    unsigned stuck_looks;  /* those of them that no other call's turn at the driver explains */
    unsigned silent_looks; /* in a row, before which it had not */
    bool warned;
};

struct worker {
    struct supervisor *supervisor;
    enum worker_kind kind;
    int owner; /* a GPU, or SHARED */
    enum worker_state state;
    int64_t since_ns;       /* in this state */
    struct wait wait;       /* for it to start, or to end */
    int64_t heard_ns;       /* when it last sent anything */
    bool pinged;            /* and not heard from since */
    bool visible[MAX_GPUS]; /* to CUDA */
    STAILQ_HEAD(, queued_request) queue;
    LIST_ENTRY(worker) siblings;

    /* The host sets these when it has spawned the process. */
    void *link;
    const struct call_trace *traces;
    int pid;
};

struct worker *worker_new(struct supervisor *supervisor, enum worker_kind kind, int owner,
                          int64_t now_ns);
void worker_free(struct worker *worker);
void worker_set_state(struct worker *worker, enum worker_state state, int64_t now_ns);

/* Requests wait until the worker is running and the host has room for them. */
void worker_send(struct worker *worker, const struct request *request);
void worker_flush(struct worker *worker);

/* Makes a worker that runs send something soon. */
void worker_ping(struct worker *worker);

/* The name of a trace's latest call, made safe. */
void worker_call_name(const struct worker *worker, unsigned trace, char *name, size_t size);
