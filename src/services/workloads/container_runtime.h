/* Following Docker's or Podman's containers. A thread of its own does all the waiting and parsing.
 */
#pragma once

#include "services/workloads/claims.h"

struct event_base;
struct container_runtime;

/* The path must outlive it. `take` is called on the loop, and gets a reference to the claims. */
struct container_runtime *
container_runtime_new(struct event_base *loop, const char *socket_path, int64_t interval_ns,
                      void (*take)(void *context, struct claim_set *claims), void *context);
void container_runtime_free(struct container_runtime *runtime); /* accepts NULL */
