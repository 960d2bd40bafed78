/* Range profiling: exact counts for one kernel or one stretch of this process's own work. */
#pragma once

#include "sources/nvidia/sampler/host.h"

enum range_kind {
    RANGE_ONE_KERNEL, /* CUPTI replays the kernel, so one round is enough */
    RANGE_REPEATED,   /* the program does the same work in each round, one for each pass */
};

struct range_session;

/* Once for each process, before anything below. CUDA must have been started. */
enum status range_start(struct reason *why);

/* The chip of the context's GPU, with no list of the counters that it has. */
enum status range_chip(struct cuda_context *context, struct chip *out, struct reason *why);

/* Takes the GPU's counters. NULL on failure. The names must outlive it. */
struct range_session *range_open(struct cuda_context *context, const char *const *metrics,
                                 size_t count, enum range_kind kind, struct reason *why);
void range_close(struct range_session *session); /* accepts NULL */

size_t range_passes(const struct range_session *session);

/* The work of a round goes between these two. */
enum status range_begin_round(struct range_session *session, struct reason *why);
enum status range_end_round(struct range_session *session, bool *is_complete, struct reason *why);

/* Once it is complete: a value for each metric. */
enum status range_read(struct range_session *session, double *values, struct reason *why);
