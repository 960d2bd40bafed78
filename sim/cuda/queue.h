/* Work that has been submitted. It runs, as a load in the world, once somebody waits for it. */
#pragma once

#include "world/world.h"

struct queue {
    struct phase phases[MAX_PHASES - 2];
    unsigned count;
    int64_t worked_ns; /* the length of all work submitted so far */
};

void queue_add(struct queue *queue, struct gpu *gpu, const struct phase *work);

/* Adds the work to the load that the GPU has now, and returns when it is over. */
void queue_run(struct queue *queue, struct gpu *gpu);
