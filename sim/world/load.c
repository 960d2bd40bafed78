#include "world/load.h"

#include "base/clock.h"
#include "base/util.h"

#include <stddef.h>
#include <string.h>

static const struct load *load_at(const struct timeline *timeline, int64_t at_ns)
{
    unsigned newest = timeline->count - 1;
    unsigned index = newest;

    /* The slot after the newest may be in the middle of a write. */
    while (index > 0 && newest - index < LOADS_REMEMBERED - 2 &&
           timeline->loads[index % LOADS_REMEMBERED].since_ns > at_ns)
        index--;
    return &timeline->loads[index % LOADS_REMEMBERED];
}

/* Returns the time into the current round of phases. */
static int64_t split_rounds(const struct load *load, int64_t at_ns, int64_t *whole_rounds)
{
    int64_t elapsed_ns = at_ns - load->since_ns;
    int64_t period_ns = load->phases[0].duration_ns;

    for (unsigned i = 1; i < load->phase_count; i++)
        period_ns += load->phases[i].duration_ns;
    *whole_rounds = elapsed_ns / period_ns - (elapsed_ns % period_ns < 0);
    return elapsed_ns - *whole_rounds * period_ns;
}

void timeline_switch(struct timeline *timeline, const struct load *load, int64_t at_ns)
{
    struct load *slot = &timeline->loads[timeline->count % LOADS_REMEMBERED];

    if (timeline->count > 0)
        slot->total_before = timeline_total(timeline, at_ns);
    slot->since_ns = at_ns;
    slot->phase_count = load->phase_count;
    memcpy(slot->phases, load->phases, load->phase_count * sizeof(struct phase));
    timeline->count++;
}

struct quantities timeline_level(const struct timeline *timeline, int64_t at_ns)
{
    const struct load *load = load_at(timeline, at_ns);
    const struct phase *phase = load->phases;
    int64_t rounds;

    for (int64_t left_ns = split_rounds(load, at_ns, &rounds); left_ns >= phase->duration_ns;
         phase++)
        left_ns -= phase->duration_ns;
    return phase->level;
}

struct quantities timeline_total(const struct timeline *timeline, int64_t at_ns)
{
    const struct load *load = load_at(timeline, at_ns);
    struct quantities total = load->total_before;
    int64_t rounds;
    int64_t left_ns = split_rounds(load, at_ns, &rounds);

    for (unsigned i = 0; i < load->phase_count; i++) {
        const struct phase *phase = &load->phases[i];
        int64_t part_ns = min_i64(left_ns, phase->duration_ns);
        double seconds = to_seconds(rounds * phase->duration_ns + part_ns);

        for (size_t q = 0; q < QUANTITY_COUNT; q++)
            total.of[q] += phase->level.of[q] * seconds;
        left_ns -= part_ns;
    }
    return total;
}

struct quantities quantities_mean(const struct quantities *earlier, const struct quantities *later,
                                  int64_t window_ns)
{
    struct quantities mean;

    for (size_t q = 0; q < QUANTITY_COUNT; q++)
        mean.of[q] = (later->of[q] - earlier->of[q]) / to_seconds(window_ns);
    return mean;
}

struct quantities timeline_mean(const struct timeline *timeline, int64_t from_ns, int64_t to_ns)
{
    struct quantities earlier = timeline_total(timeline, from_ns);
    struct quantities later = timeline_total(timeline, to_ns);

    return quantities_mean(&earlier, &later, to_ns - from_ns);
}
