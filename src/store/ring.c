#include "store/ring.h"

#include <stdlib.h>

enum {
    LEAST_CAPACITY = 4
};

static struct stored_sample *sample_at(const struct ring *ring, uint64_t position)
{
    return &ring->samples[position & (ring->capacity - 1)];
}

static void move_to(struct ring *ring, size_t capacity)
{
    struct stored_sample *samples = capacity > 0 ? xcalloc(capacity, sizeof(*samples)) : NULL;

    for (uint64_t at = ring->first; samples != NULL && at < ring->end; at++)
        samples[at & (capacity - 1)] = *sample_at(ring, at);
    free(ring->samples);
    ring->samples = samples;
    ring->capacity = capacity;
}

static bool grow(struct ring *ring, struct history_budget *budget, bool for_guest)
{
    size_t more = ring->capacity > 0 ? ring->capacity : LEAST_CAPACITY;
    size_t bytes = more * sizeof(struct stored_sample);
    size_t *spent = for_guest ? &budget->guest_bytes : &budget->bytes;
    size_t limit = for_guest ? HISTORY_GUEST_BYTES : HISTORY_MAX_BYTES - HISTORY_GUEST_BYTES;

    if (*spent + bytes > limit)
        return false;
    *spent += bytes;
    ring->guest_capacity += for_guest ? more : 0;
    move_to(ring, ring->capacity + more);
    return true;
}

/* Guests want the oldest samples, so their part goes first. */
static void shrink(struct ring *ring, struct history_budget *budget, size_t capacity)
{
    size_t less = ring->capacity - capacity;
    size_t of_guests = less < ring->guest_capacity ? less : ring->guest_capacity;

    ring->guest_capacity -= of_guests;
    budget->guest_bytes -= of_guests * sizeof(struct stored_sample);
    budget->bytes -= (less - of_guests) * sizeof(struct stored_sample);
    move_to(ring, capacity);
}

void ring_add(struct ring *ring, struct history_budget *budget, struct retention retention,
              struct stored_sample sample)
{
    int64_t from_ns = sample.at_ns - max_i64(retention.keep_ns, retention.guest_keep_ns);

    while (ring->first < ring->end && sample_at(ring, ring->first)->at_ns < from_ns)
        ring->first++;
    uint64_t count = ring->end - ring->first;
    if (count == ring->capacity) {
        int64_t oldest_ns = count > 0 ? sample_at(ring, ring->first)->at_ns : sample.at_ns;
        bool for_guest = retention.keep_ns == 0 || oldest_ns < sample.at_ns - retention.keep_ns;
        if (!grow(ring, budget, for_guest)) {
            ring->lost_ns = oldest_ns;
            ring->first++;
        }
    } else if (count < ring->capacity / 4 && ring->capacity > LEAST_CAPACITY) {
        shrink(ring, budget, ring->capacity / 2);
    }
    if (ring->capacity > 0)
        *sample_at(ring, ring->end) = sample;
    ring->end++;
}

void ring_clear(struct ring *ring, struct history_budget *budget)
{
    ring->first = ring->end;
    ring->lost_ns = 0;
    shrink(ring, budget, 0);
}

const struct stored_sample *ring_newest(const struct ring *ring)
{
    return ring->first < ring->end ? sample_at(ring, ring->end - 1) : NULL;
}

struct sample_cursor ring_seek(const struct ring *ring, int64_t from_ns)
{
    uint64_t low = ring->first;

    for (uint64_t high = ring->end; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (sample_at(ring, middle)->at_ns < from_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return (struct sample_cursor){low, ring->lost_ns != 0 && ring->lost_ns >= from_ns};
}

bool ring_next(const struct ring *ring, struct sample_cursor *cursor, struct stored_sample *out)
{
    if (cursor->position < ring->first)
        *cursor = (struct sample_cursor){ring->first, true};
    if (cursor->position >= ring->end)
        return false;
    *out = *sample_at(ring, cursor->position++);
    return true;
}
