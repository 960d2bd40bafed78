/*
 * Deciding which samples can be believed, and naming the gaps between them. It does no I/O.
 * Every `now_ns` is the host's clock, counted from the start of the capture.
 */
#pragma once

#include "capture/recorder/selection.h"
#include "sampler/session.h"

#define GAP_OVERFLOW "overflow"
#define GAP_IMAGE_FULL "image_full"
#define GAP_SILENCE "silence"
#define GAP_HOLE "hole"
#define GAP_IMPOSSIBLE "impossible"
#define GAP_FROZEN "frozen"
#define GAP_ERROR "error"

struct screen {
    /* Set by the caller; the rest starts zeroed. */
    const struct selection *selection;
    int64_t shortest_ns, longest_ns; /* of a sample */
    int64_t duration_ns;
    void (*deliver)(void *context, const struct capture_entry *entry);
    void *context;

    bool anchored, skip_next;
    uint64_t offset_ns; /* from this session's time stamps to the capture's time */
    int64_t drift_ns;   /* how far the host's clock has run ahead of the GPU's */
    int64_t last_batch_ns;
    int64_t accepted_ns, delivered_ns; /* where the last such sample ended */
    const char *cause;                 /* of the gap that is open */
    struct buffer flat;                /* samples held back until utilisation confirms them */
    int64_t flat_since_ns;
    double utilisation;
};

void screen_begin_session(struct screen *screen, int64_t now_ns);

/* `now_ns` is when the sample's batch was decoded. */
void screen_sample(struct screen *screen, const struct sample *sample, const double *counters,
                   int64_t now_ns);

/* False if the session must be rebuilt. Utilisation is a percentage, or negative if unknown. */
bool screen_end_batch(struct screen *screen, int64_t now_ns, bool image_full, double utilisation);

/* Whether the next batches should come with the GPU's utilisation. */
bool screen_wants_utilisation(const struct screen *screen);

/* The session has failed. */
void screen_interrupt(struct screen *screen, const char *cause);

/* Delivers all that is left, and frees what the screen holds. */
void screen_finish(struct screen *screen, int64_t now_ns);
