/* Whether a recording is live or a burst, and the memory that it gets. */
#pragma once

#include "base/clock.h"
#include "sources/nvidia/sampler/session.h"

/* Clearing an image costs by its room, spare room included, and more once it outgrows the cache. */
#define DECODE_EVERY_NS (100 * MS)
#define USUAL_ROOM_NS (DECODE_EVERY_NS + 110 * MS) /* clearing, arrival, and a late turn */

enum {
    LARGEST_BUFFER_MIB = 4000,
    FASTEST_LIVE_HZ = 20000
};

struct demand {
    int64_t rate_hz;
    int64_t duration_ns; /* NEVER if it is open */
    size_t buffer_bytes; /* 0 to have it worked out */
    size_t counter_count;
};

struct budget {
    struct session_settings session;
    int64_t shortest_ns, longest_ns; /* of a sample */
    bool burst;                      /* too fast to decode live: decoded once, at the end */
    int64_t most_room_ns;            /* that one image may have */
};

enum status budget_make(const struct demand *demand, const struct chip *chip,
                        size_t available_bytes, struct budget *out, struct reason *why);
