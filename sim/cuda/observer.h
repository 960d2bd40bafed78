/* What the simulated CUPTI sees of the simulated driver. The real ones have a private way too. */
#pragma once

#include "sources/nvidia/abi/cuda_abi.h"
#include "world/world.h"

#define OBSERVE_SYMBOL "warpgauge_sim_observe"

enum task_kind {
    TASK_KERNEL,
    TASK_COPY_TO_GPU,
    TASK_COPY_TO_HOST,
    TASK_COPY_TO_PEER
};

struct task {
    enum task_kind kind;
    const char *name; /* a kernel's; it lasts as long as the process */
    uint64_t amount;  /* blocks or bytes */
    uint32_t graph;
    struct phase work;
    /* The queue fills in the rest. */
    struct cuda_context *context;
    uint32_t correlation;
    int64_t start_ns; /* since 1970, once it has run */
};

struct observer {
    void (*context_created)(struct cuda_context *context);
    void (*submitted)(const struct task *task);
    void (*finished)(const struct task *task);
};

/* A context begins with the number that CUDA has for its GPU. */
static inline uint32_t observer_device(const struct cuda_context *context)
{
    return *(const uint32_t *)(const void *)context;
}

typedef void observe_function(const struct observer *observer);
EXPORTED observe_function warpgauge_sim_observe;

extern const struct observer *observer; /* in the driver; NULL without CUPTI */
