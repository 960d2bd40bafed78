/* Who wants each GPU paused or released, and until when. The strongest request is in force. */
#pragma once

#include "rpc/server/gpu_set.h"

struct holds;

struct holds *holds_new(struct event_base *loop, struct engine *engine);
void holds_free(struct holds *holds);

/*
 * `owner` identifies a lease, and is NULL for a bare hold. A hold is never shortened by another.
 * `by` goes in the journal.
 */
void holds_add(struct holds *holds, const void *owner, const struct gpu_set *gpus, enum hold hold,
               int64_t until_ns, const char *by);
void holds_end_bare(struct holds *holds, const struct gpu_set *gpus, const char *by);
void holds_end_lease(struct holds *holds, const void *owner);

unsigned holds_count_leases(const struct holds *holds, unsigned gpu);
