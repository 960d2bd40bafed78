/*
 * An exporter's link to its cluster. A thread of its own does all the waiting, TLS and parsing, so
 * that no reply, however slow or large, holds up the event loop.
 */
#pragma once

#include "config/counters_file.h"
#include "config/serve_options.h"
#include "services/workloads/claims.h"

struct event_base;
struct kubernetes;

/* Called on the loop. Each takes what it is given. */
struct kubernetes_listener {
    void (*on_claims)(void *context, struct claim_set *claims);
    void (*on_counters)(void *context, struct counters *counters); /* NULL after a mistake */
    void *context;
};

/* NULL if the options ask for nothing. They must outlive it. */
struct kubernetes *kubernetes_new(struct event_base *loop, const struct serve_options *options,
                                  const struct kubernetes_listener *listener);
void kubernetes_free(struct kubernetes *kubernetes); /* accepts NULL */

/* Has everything read again, the ConfigMap included. Accepts NULL. */
void kubernetes_reload(struct kubernetes *kubernetes);
