/*
 * Deciding which samples can be believed, and naming the gaps between them. It does no I/O.
 * Every `now_ns` is the host's clock, counted from the start of the capture.
 */
#pragma once

#include "sources/nvidia/sampler/sample_checks.h"
#include "tools/record/selection.h"

#define GAP_OVERFLOW "overflow"
#define GAP_IMAGE_FULL "image_full"
#define GAP_SILENCE "silence"
#define GAP_HOLE "hole"
#define GAP_IMPOSSIBLE "impossible"
#define GAP_FROZEN "frozen"
#define GAP_ERROR "error"

struct validator {
    /* Set by the caller; the rest starts zeroed. */
    const struct selection *selection;
    int64_t shortest_ns, longest_ns; /* of a sample */
    int64_t started_ns;              /* the capture's time 0, since 1970 */
    int64_t asked_ns;                /* just before the session was started */
    void (*deliver)(void *context, const struct capture_entry *entry);
    void *context;

    int64_t begin_ns, end_ns; /* of the recording; the second may be NEVER */
    bool anchored, skip_next;
    bool used_host_clock; /* since a session's time stamps were not the time of day */
    uint64_t offset_ns;   /* from this session's time stamps to the capture's time */
    int64_t drift_ns;     /* how far the host's clock has run ahead of the GPU's */
    struct silence silence;
    int64_t reached_ns;                /* how far the samples had come at the last batch */
    int64_t accepted_ns, delivered_ns; /* where the last such sample ended */
    const char *cause;                 /* of the gap that is open */
    struct buffer flat;                /* samples held back until utilisation confirms them */
    int64_t flat_since_ns;
    double utilisation;
};

/* Once, before the first session. */
void validator_begin(struct validator *validator, int64_t now_ns, int64_t duration_ns);
void validator_begin_session(struct validator *validator, int64_t now_ns);

/* `now_ns` is when the sample's batch was decoded. */
void validator_sample(struct validator *validator, const struct sample *sample,
                      const double *counters, int64_t now_ns);

/* False if the session must be rebuilt. Utilisation is a percentage, or negative if unknown. */
bool validator_end_batch(struct validator *validator, int64_t now_ns, bool image_full,
                         double utilisation);

/* Whether the next batches should come with the GPU's utilisation. */
bool validator_wants_utilisation(const struct validator *validator);

/* The session has failed. */
void validator_interrupt(struct validator *validator, const char *cause);

/* Delivers all that is left, and frees what the validator holds. */
void validator_finish(struct validator *validator, int64_t now_ns);
