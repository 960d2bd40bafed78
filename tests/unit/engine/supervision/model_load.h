/* The true load of a modelled GPU, whose mean is known over any stretch of time. */
#pragma once

#include "base/clock.h"
#include "base/util.h"

static inline uint64_t random_next(uint64_t *state)
{
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);

    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

/* From `low` to `high`, both included. */
static inline int64_t random_in(uint64_t *state, int64_t low, int64_t high)
{
    return low + (int64_t)(random_next(state) % (uint64_t)(high - low + 1));
}

enum channel {
    GRAPHICS,
    SM,
    TENSOR,
    ENGINE_CHANNELS,
    UTILISATION = ENGINE_CHANNELS,
    LINK_BYTES,
    CHANNELS
};

enum load_kind {
    LOAD_STEADY,
    LOAD_BURSTY,
    LOAD_IDLE,
    LOAD_LARGE_COPIES,
    LOAD_TINY_COPIES,
    LOAD_KINDS
};

enum {
    MAX_PHASES = 4
};

#define IDLE_LINK_BYTES_PER_S 1e6

/* At its levels for the first `on_ns` of every period, and idle for the rest. */
struct phase {
    enum load_kind kind;
    int64_t start_ns, end_ns, period_ns, on_ns;
    double levels[CHANNELS];
};

struct load {
    struct phase phases[MAX_PHASES];
    size_t count;
    int64_t utilisation_period_ns;
};

static inline struct phase random_phase(uint64_t *random, int64_t start_ns)
{
    struct phase phase = {random_in(random, 0, LOAD_KINDS - 1), start_ns, NEVER, 1, 1, {0}};

    if (phase.kind == LOAD_BURSTY) {
        phase.period_ns = random_in(random, 50 * MS, SECOND) * random_in(random, 1, 10);
        phase.on_ns = phase.period_ns / 100 * random_in(random, 10, 90);
    }
    if (phase.kind == LOAD_STEADY || phase.kind == LOAD_BURSTY) {
        phase.levels[GRAPHICS] = phase.levels[UTILISATION] = random_in(random, 20, 100) / 100.0;
        phase.levels[SM] = phase.levels[GRAPHICS] * random_in(random, 1, 100) / 100;
        phase.levels[TENSOR] = phase.levels[SM] * random_in(random, 0, 100) / 100;
    } else if (phase.kind != LOAD_IDLE) {
        phase.levels[GRAPHICS] = 0.0001;
        phase.levels[UTILISATION] = 0.99;
        phase.levels[LINK_BYTES] = phase.kind == LOAD_LARGE_COPIES ? 50e9 : 20e6;
    }
    return phase;
}

static inline void load_randomise(struct load *load, uint64_t *random, int64_t span_ns)
{
    load->utilisation_period_ns = random_in(random, SECOND / 6, SECOND);
    load->count = random_in(random, 0, 1) ? 1 : random_in(random, 2, MAX_PHASES);
    load->phases[0] = random_phase(random, 0);
    for (size_t i = 1; i < load->count; i++) {
        struct phase *last = &load->phases[i - 1];
        last->end_ns = last->start_ns + random_in(random, 100 * MS, span_ns / 2);
        load->phases[i] = random_phase(random, last->end_ns);
    }
}

static inline int64_t phase_busy_ns(const struct phase *phase, int64_t until_ns)
{
    int64_t length_ns = max_i64(min_i64(until_ns, phase->end_ns) - phase->start_ns, 0);

    if (phase->kind != LOAD_BURSTY)
        return length_ns;
    return length_ns / phase->period_ns * phase->on_ns +
           min_i64(length_ns % phase->period_ns, phase->on_ns);
}

/* Level x seconds. */
static inline double load_sum(const struct load *load, enum channel channel, int64_t from_ns,
                              int64_t to_ns)
{
    double sum = 0;

    for (size_t i = 0; i < load->count && from_ns < to_ns; i++) {
        const struct phase *phase = &load->phases[i];
        sum += phase->levels[channel] *
               (double)(phase_busy_ns(phase, to_ns) - phase_busy_ns(phase, from_ns));
    }
    return sum * 1e-9;
}

/* As NVML gives it: the mean over the last whole period, so it lags. */
static inline int64_t load_utilisation_percent(const struct load *load, int64_t now_ns)
{
    int64_t period_ns = load->utilisation_period_ns;
    int64_t end_ns = now_ns - now_ns % period_ns;
    double sum = load_sum(load, UTILISATION, end_ns - period_ns, end_ns);

    return (int64_t)(100 * sum / to_seconds(period_ns) + 0.5);
}

static inline bool load_has(const struct load *load, enum load_kind kind, int64_t from_ns,
                            int64_t to_ns)
{
    for (size_t i = 0; i < load->count; i++) {
        const struct phase *phase = &load->phases[i];
        if (phase->kind == kind && phase->start_ns <= to_ns && phase->end_ns > from_ns)
            return true;
    }
    return false;
}
