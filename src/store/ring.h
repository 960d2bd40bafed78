/* A ring of one cell's recent samples. It grows and shrinks within a budget that all rings share.
 */
#pragma once

#include "base/util.h"

/* The most that all rings take together, and the part of it that is set aside for guests. */
#define HISTORY_MAX_BYTES (32 * MIB)
#define HISTORY_GUEST_BYTES (2 * MIB)

/* What has been spent. Starts zeroed. */
struct history_budget {
    size_t bytes; /* for everyone but guests */
    size_t guest_bytes;
};

/* The field says which member holds it. */
struct stored_sample {
    int64_t at_ns;
    union {
        int64_t integer;
        double real;
        struct {
            float value, seconds;
        } span; /* a mean or a rate, and the measured time behind it */
    };
};
_Static_assert(sizeof(struct stored_sample) <= 16, "a stored number takes at most 16 bytes");

/* For how long samples are wanted. */
struct retention {
    int64_t keep_ns, guest_keep_ns;
};

/* Starts zeroed. Samples are numbered from 0, and no number is used twice. */
struct ring {
    struct stored_sample *samples;
    size_t capacity;       /* 0 or a power of two */
    size_t guest_capacity; /* the part of it that guests pay for */
    uint64_t first, end;
    int64_t lost_ns; /* of the newest sample that was dropped for lack of memory, or 0 */
};

/* A reader's place. Zeroed, it is at the first sample that there ever was. */
struct sample_cursor {
    uint64_t position;
    bool overrun; /* samples were gone before it got to them; only the reader clears it */
};

/* Samples must come in order of time. If the budget is spent, the oldest makes way. */
void ring_add(struct ring *ring, struct history_budget *budget, struct retention retention,
              struct stored_sample sample);

/* Gives its memory back. Cursors stay valid. */
void ring_clear(struct ring *ring, struct history_budget *budget);

const struct stored_sample *ring_newest(const struct ring *ring); /* or NULL */

/* A cursor at the first sample from that time on. */
struct sample_cursor ring_seek(const struct ring *ring, int64_t from_ns);

/* Gives each sample once. False if there is no more for now. */
bool ring_next(const struct ring *ring, struct sample_cursor *cursor, struct stored_sample *out);
