/* Work that has been submitted. It runs, as a load in the world, once somebody waits for it. */
#pragma once

#include "base/buffer.h"
#include "cuda/observer.h"

struct queue {
    struct phase phases[MAX_PHASES - 2];
    unsigned count;
    int64_t worked_ns;   /* the length of all work submitted so far */
    struct buffer tasks; /* those that wait, if there is an observer */
};

void queue_add(struct cuda_context *context, struct task *task);

/* Adds the work to the load that the GPU has now, and returns when it is over. */
void queue_run(struct queue *queue, struct gpu *gpu);
