/* Reading one GPU's fields from an engine, in windows that begin after a given time. */
#pragma once

#include "base/reason.h"
#include "rpc/client/client.h"
#include "tools/selftest/loads.h"

struct gauge_field {
    unsigned id;
    struct reason why; /* pending until it has been read for long enough, or given up on */
    char remedy[256];
    struct reading_span span; /* it ends with the newest reading; zeroed while there is none */
    double sum;               /* of value x seconds, over the span */
    int64_t missing_since_ns; /* 0 unless a fault keeps it missing */
};

/* Functions that return false leave the cause in the client's error. */
struct gauge {
    struct client *client;
    const char *uuid;
    int64_t patience_ns; /* for a source to recover from a fault */
    int64_t since_ns;    /* by the wall clock, like the times of its fields */
    int64_t looked_ns;   /* when the engine last gave its status */
    size_t count;
    struct gauge_field fields[MAX_CHECKS];
};

/* Watches the load's fields. Call it once the load runs. */
bool gauge_watch(struct gauge *gauge, const struct known_load *load);

/* Gives each field a sum over an unbroken span, or the reason why it has none. */
bool gauge_measure(struct gauge *gauge);

/* The GPU's part of the engine's status, within a reply that the caller frees; NULL on failure. */
const struct doc_gpu *gauge_gpu_status(const struct gauge *gauge, struct rpc_reply *reply);

/* Whether a field was refused, by the chip or by this machine's set-up, rather than faulty. */
bool gauge_is_refusal(enum status status);
