/* A run's whole story, made from one seed: the source, the watchers, the load and the faults. */
#pragma once

#include "model/messages.h"
#include "model_load.h"

enum fault_kind {
    FAULT_ERROR,
    FAULT_FROZEN,
    FAULT_FROZEN_ENGINES, /* graphics and SM counters; PCIe and DRAM still count */
    FAULT_IMPOSSIBLE,
    FAULT_IMPOSSIBLE_FIELD,
    FAULT_DENIED,
    FAULT_HANG,
    FAULT_CRASH,
    FAULT_LOST,
    FAULT_RELOAD,
    FAULT_PAUSE,
    FAULT_RELEASE,
    FAULT_REPLACEMENT, /* of the worker, for another GPU's sake */
    FAULT_XID,
    FAULT_FIRST_OF_PM,
    FAULT_EMPTY = FAULT_FIRST_OF_PM,
    FAULT_OVERFLOW,
    FAULT_BUSY,
    FAULT_KINDS
};

enum cure {
    CURE_SESSION,
    CURE_WORKER,
    CURE_TIME,
    CURE_NONE,
    CURE_SMALL_SETS,
    CURE_LARGE_BUFFER,
    CURE_FAST_DECODING,
};

enum {
    MAX_FAULTS = 4,
    MAX_WATCHERS = 2
};

struct fault {
    enum fault_kind kind;
    enum cure cure;
    enum source source;
    int64_t start_ns, end_ns;
    bool spares_opening; /* sessions open, and fail only when they collect */
    bool holds_lock;     /* a hang stops every later call of its process */
};

struct schedule {
    uint64_t random;
    enum source source; /* of the profiling fields */
    bool rotating;
    size_t watcher_count;
    int64_t interval_ns[MAX_WATCHERS], join_ns[MAX_WATCHERS];
    int64_t shortest_ns, longest_ns;
    struct load load;
    struct fault faults[MAX_FAULTS];
    size_t fault_count;
    int64_t first_fault_ns, calm_ns; /* after the second, nothing begins or ends by itself */
    bool permanent;
};

static inline bool is_freeze(enum fault_kind kind)
{
    return kind == FAULT_FROZEN || kind == FAULT_FROZEN_ENGINES;
}

static inline enum cure random_cure(uint64_t *random, enum fault_kind kind)
{
    if (kind == FAULT_OVERFLOW)
        return random_in(random, CURE_SMALL_SETS, CURE_FAST_DECODING);
    if (kind == FAULT_LOST)
        return random_in(random, CURE_WORKER, CURE_TIME);
    if (kind == FAULT_BUSY || kind == FAULT_DENIED || (kind >= FAULT_RELOAD && kind <= FAULT_XID))
        return CURE_TIME;
    return random_in(random, CURE_SESSION, CURE_TIME);
}

static inline struct fault random_fault(struct schedule *schedule, int64_t span_ns)
{
    uint64_t *random = &schedule->random;
    int kinds = schedule->source == SOURCE_PM ? FAULT_KINDS : FAULT_FIRST_OF_PM;
    struct fault fault = {.kind = random_in(random, 0, kinds - 1), .source = schedule->source};
    bool any_lane = fault.kind == FAULT_ERROR || fault.kind == FAULT_HANG ||
                    fault.kind == FAULT_CRASH || fault.kind == FAULT_REPLACEMENT;

    if (any_lane && random_in(random, 0, 1))
        fault.source = random_in(random, 0, 2) ? SOURCE_NVML : SOURCE_EVENTS;
    fault.cure = random_cure(random, fault.kind);
    fault.spares_opening = any_lane && random_in(random, 0, 1);
    fault.start_ns = random_in(random, 0, span_ns);
    fault.holds_lock = fault.start_ns % 2;
    fault.end_ns = NEVER;
    if (fault.cure == CURE_TIME)
        fault.end_ns = fault.start_ns + random_in(random, 500 * MS, span_ns / 2);
    return fault;
}

static inline void add_faults(struct schedule *schedule, int64_t span_ns)
{
    size_t count = random_in(&schedule->random, 0, 9);
    bool frozen = false;

    count = count == 0 ? 0 : count < 6 ? 1 : count < 8 ? 2 : 3;
    while (schedule->fault_count < count) {
        struct fault fault = random_fault(schedule, span_ns);
        if (frozen && is_freeze(fault.kind))
            continue;
        frozen |= is_freeze(fault.kind);
        schedule->faults[schedule->fault_count++] = fault;
    }
    struct fault *first = &schedule->faults[0];
    if (count == 1 && random_in(&schedule->random, 0, 29) == 0) {
        schedule->permanent = true;
        first->cure = CURE_NONE;
        first->end_ns = NEVER;
    } else if (is_freeze(first->kind) && random_in(&schedule->random, 0, 2) == 0) {
        int64_t at_ns = max_i64(first->start_ns + random_in(&schedule->random, -SECOND, SECOND), 0);
        schedule->faults[schedule->fault_count++] =
            (struct fault){FAULT_XID, CURE_TIME, schedule->source, at_ns, at_ns + 1, false};
    }
}

static inline void add_watchers(struct schedule *schedule)
{
    static const int64_t intervals_ms[] = {200, 500, 700, 1000, 1000, 2000, 5000, 10000, 30000};

    schedule->watcher_count = random_in(&schedule->random, 1, MAX_WATCHERS);
    schedule->shortest_ns = NEVER;
    for (size_t i = 0; i < schedule->watcher_count; i++) {
        int64_t interval_ns;
        do /* a fast watcher beside a very slow one would take most of the test's time */
            interval_ns =
                MS * intervals_ms[random_in(&schedule->random, 0, ARRAY_LEN(intervals_ms) - 1)];
        while (i > 0 && (interval_ns > 15 * schedule->shortest_ns ||
                         15 * interval_ns < schedule->shortest_ns));
        schedule->interval_ns[i] = interval_ns;
        schedule->shortest_ns = min_i64(schedule->shortest_ns, interval_ns);
        schedule->longest_ns = max_i64(schedule->longest_ns, interval_ns);
    }
}

static inline void schedule_make(struct schedule *schedule, uint64_t seed)
{
    *schedule = (struct schedule){.random = seed, .first_fault_ns = NEVER};
    int64_t mode = random_in(&schedule->random, 0, 2);
    schedule->source = mode == 0 ? SOURCE_GPM : SOURCE_PM;
    schedule->rotating = mode == 2;
    add_watchers(schedule);

    int64_t span_ns = 4 * SECOND + 2 * schedule->longest_ns;
    if (schedule->watcher_count > 1 && random_in(&schedule->random, 0, 1))
        schedule->calm_ns = schedule->join_ns[1] = random_in(&schedule->random, 0, span_ns);
    load_randomise(&schedule->load, &schedule->random, span_ns);
    add_faults(schedule, span_ns);
    for (size_t i = 0; i < schedule->fault_count; i++) {
        const struct fault *fault = &schedule->faults[i];
        schedule->first_fault_ns = min_i64(schedule->first_fault_ns, fault->start_ns);
        schedule->calm_ns =
            max_i64(schedule->calm_ns, fault->end_ns != NEVER ? fault->end_ns : fault->start_ns);
    }
    if (schedule->fault_count == 0)
        schedule->calm_ns = span_ns;
}
