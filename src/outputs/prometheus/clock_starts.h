/* How often each cause has begun to hold a GPU's clocks down, for DCGM_EXP_CLOCK_EVENTS_TOTAL. */
#pragma once

#include "engine/engine.h"

enum {
    CLOCK_EVENT_KINDS = 9 /* the low bits of FIELD_CLOCK_EVENTS */
};

/* Starts zeroed. */
struct clock_starts {
    struct gpu_clock_starts {
        char uuid[VALUE_TEXT_SIZE]; /* empty until the first sample, which is only a baseline */
        uint64_t last_mask;
        uint64_t counts[CLOCK_EVENT_KINDS];
    } * gpus; /* by id */
    size_t count;
};

/* Takes in the watch's latest samples. Call it whenever the watch has changed. */
void clock_starts_follow(struct clock_starts *starts, const struct engine *engine,
                         const struct watch *watch);

uint64_t clock_starts_of(const struct clock_starts *starts, const struct gpu *gpu, unsigned bit);

void clock_starts_free(struct clock_starts *starts);
