/* The recent values of every GPU, one for each interval. */
#pragma once

#include "model/messages.h"
#include "tools/top/measures.h"

enum {
    HISTORY_LENGTH = 512
};

/* Starts zeroed. */
struct history {
    size_t count;            /* of intervals so far */
    float *values[MAX_GPUS]; /* a ring for each measure; NULL for a GPU never seen */
};

/* Whatever the status lacks becomes a gap; with NULL, everything. */
void history_add(struct history *history, const json_t *status);
void history_clear(struct history *history);

/* The value `age` intervals ago, or NAN. */
double history_at(const struct history *history, int gpu, enum top_measure measure, size_t age);
