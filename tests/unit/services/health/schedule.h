/* A random schedule: what kind of node it is, and what befalls it. It knows nothing of the product.
 */
#pragma once

#include "base/clock.h"
#include "base/util.h"

#include <math.h>

#define DAY (24 * 3600 * SECOND)
#define DRIVER_TIMEOUT_NS (3 * SECOND)

enum {
    MOST_GPUS = 4,
    MOST_STEPS = 10,
};

enum step_kind {
    STEP_XID_IN_LOG,
    STEP_XID_EVENT,
    STEP_XID_BOTH_WAYS,
    STEP_ECC,
    STEP_RECOVERY_ACTION,
    STEP_LOST,
    STEP_VANISHED, /* lost, and a new process no longer finds it listed */
    STEP_HUNG,
    STEP_CRASHING, /* every call for the GPU ends its process */
    FAULT_KINDS,   /* those above are grave faults */
    STEP_HARMLESS_XID = FAULT_KINDS,
    STEP_RESET,
    STEP_RELEASE_AND_RESET,
    STEP_RELOAD_DRIVER,
    STEP_REBOOT,
    STEP_CLEAR,
    STEP_RESTART,
    STEP_KILL,
    STEP_PAUSE_ENGINE,
    STEP_PAUSE_WORKERS,
    STEP_PAUSE_MACHINE,
    STEP_SLOW_CALLS,
    STEP_WALL_JUMP,
    STEP_KILL_WORKER,
    STEP_STRAY_CRASH,    /* of one call, on whichever GPU */
    STEP_DRIVER_CRASHES, /* for a while, every call for every GPU does */
    STEP_DRIVER_HANGS,
    STEP_KINDS
};

static const struct {
    const char *name;
    unsigned weight; /* 0 for those that only add_worker_trouble() draws */
} step_kinds[STEP_KINDS] = {
    [STEP_XID_IN_LOG] = {"Xid in the log", 3},
    [STEP_XID_EVENT] = {"Xid event", 3},
    [STEP_XID_BOTH_WAYS] = {"Xid both ways", 4},
    [STEP_ECC] = {"uncorrectable ECC", 3},
    [STEP_RECOVERY_ACTION] = {"recovery action", 3},
    [STEP_LOST] = {"lost", 3},
    [STEP_VANISHED] = {"vanished", 1},
    [STEP_HUNG] = {"hung", 3},
    [STEP_HARMLESS_XID] = {"harmless Xid", 2},
    [STEP_RESET] = {"reset", 4},
    [STEP_RELEASE_AND_RESET] = {"release and reset", 2},
    [STEP_RELOAD_DRIVER] = {"driver reload", 1},
    [STEP_REBOOT] = {"reboot", 2},
    [STEP_CLEAR] = {"clear", 4},
    [STEP_RESTART] = {"restart", 3},
    [STEP_KILL] = {"kill", 3},
    [STEP_PAUSE_ENGINE] = {"engine paused", 2},
    [STEP_PAUSE_WORKERS] = {"workers paused", 2},
    [STEP_PAUSE_MACHINE] = {"machine paused", 2},
    [STEP_SLOW_CALLS] = {"slow calls", 3},
    [STEP_WALL_JUMP] = {"wall clock jump", 2},
    [STEP_CRASHING] = {"crashing"},
    [STEP_KILL_WORKER] = {"worker killed"},
    [STEP_STRAY_CRASH] = {"stray crash"},
    [STEP_DRIVER_CRASHES] = {"driver crashes"},
    [STEP_DRIVER_HANGS] = {"driver hangs"},
};

struct step {
    enum step_kind kind;
    unsigned gpu;
    int64_t after_ns; /* since the step before */
    int64_t lasts_ns; /* a pause, a slow spell, or the time until the next engine starts */
    int64_t amount;   /* an Xid's code, a recovery action, a call's time, or a jump */
};

enum log_form {
    LOG_UNREADABLE,
    LOG_KMSG,
    LOG_FILE,
};

/* Which calls wait for each other. */
enum lock_scope {
    LOCK_NONE,
    LOCK_PROCESS,
    LOCK_MACHINE,
};

struct schedule {
    uint64_t random;
    unsigned gpu_count;
    enum log_form log;
    enum lock_scope lock;
    bool shows_pci_bus;
    int64_t init_ns; /* what nvmlInit takes */
    size_t step_count;
    struct step steps[MOST_STEPS];
    int64_t tail_ns;
};

/* SplitMix64. */
static uint64_t random_below(struct schedule *schedule, uint64_t bound)
{
    uint64_t bits = schedule->random += 0x9e3779b97f4a7c15;

    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (bits ^ bits >> 31) % bound;
}

/* Every order of magnitude is as likely as the next. */
static int64_t random_span(struct schedule *schedule, int64_t least_ns, int64_t most_ns)
{
    double share = (double)random_below(schedule, 1000000) / 1e6;

    return (int64_t)((double)least_ns * pow((double)most_ns / (double)least_ns, share));
}

static enum step_kind random_kind(struct schedule *schedule)
{
    enum step_kind kind = 0;
    uint64_t total = 0;

    for (size_t i = 0; i < STEP_KINDS; i++)
        total += step_kinds[i].weight;
    for (uint64_t left = random_below(schedule, total); left >= step_kinds[kind].weight; kind++)
        left -= step_kinds[kind].weight;
    return kind;
}

static int64_t random_amount(struct schedule *schedule, enum step_kind kind)
{
    static const int64_t grave[] = {48, 62, 74, 95, 119, 120}, harmless[] = {13, 31, 43};
    static const int64_t actions[] = {1, 2, 4, 6, 7};

    switch (kind) {
    case STEP_HARMLESS_XID:
        return harmless[random_below(schedule, ARRAY_LEN(harmless))];
    case STEP_RECOVERY_ACTION:
        return actions[random_below(schedule, ARRAY_LEN(actions))];
    case STEP_SLOW_CALLS:
        return random_span(schedule, 100 * MS, 10 * SECOND);
    case STEP_WALL_JUMP:
        return random_span(schedule, SECOND, 40 * DAY) * (random_below(schedule, 2) ? 1 : -1);
    default:
        return grave[random_below(schedule, ARRAY_LEN(grave))];
    }
}

static struct step random_step(struct schedule *schedule, unsigned unlucky_gpu)
{
    struct step step = {.kind = random_kind(schedule), .gpu = unlucky_gpu};

    /* Most steps meet on one GPU, and some fall within the moments that a round takes. */
    if (random_below(schedule, 4) == 0)
        step.gpu = (unsigned)random_below(schedule, schedule->gpu_count);
    step.after_ns =
        random_span(schedule, random_below(schedule, 4) ? 300 * MS : MS / 50, 40 * SECOND);
    step.lasts_ns =
        random_span(schedule, step.kind == STEP_SLOW_CALLS ? 4 * SECOND : SECOND / 2, 30 * SECOND);
    /* To a process, that is its monotonic clock jumping ahead. */
    if (step.kind == STEP_PAUSE_MACHINE && random_below(schedule, 4) == 0)
        step.lasts_ns = random_span(schedule, 60 * SECOND, DAY);
    step.amount = random_amount(schedule, step.kind);
    return step;
}

/*
 * Turns about a third of the steps into hangs and crashes. Crashes that are no GPU's fault come
 * only once: two such spells that both strike one GPU first look just like its own fault.
 */
static void add_worker_trouble(struct schedule *schedule)
{
    static const enum step_kind kinds[] = {STEP_HUNG,        STEP_CRASHING,
                                           STEP_KILL_WORKER, STEP_DRIVER_HANGS,
                                           STEP_STRAY_CRASH, STEP_DRIVER_CRASHES};
    bool has_crashed = false;

    for (size_t i = 0; i < schedule->step_count; i++) {
        struct step *step = &schedule->steps[i];
        if (random_below(schedule, 3) != 0)
            continue;
        step->kind = kinds[random_below(schedule, ARRAY_LEN(kinds) - (has_crashed ? 2 : 0))];
        step->lasts_ns = random_span(schedule, SECOND, 60 * SECOND);
        has_crashed |= step->kind == STEP_STRAY_CRASH || step->kind == STEP_DRIVER_CRASHES;
    }
}

static void schedule_make(struct schedule *schedule, uint64_t seed)
{
    static const unsigned gpu_counts[] = {1, 2, 2, 2, 2, 3, 3, 4};

    *schedule = (struct schedule){.random = seed};
    schedule->gpu_count = gpu_counts[random_below(schedule, ARRAY_LEN(gpu_counts))];
    schedule->log = (enum log_form)random_below(schedule, 3);
    schedule->lock = (enum lock_scope)random_below(schedule, 3);
    schedule->shows_pci_bus = random_below(schedule, 4) != 0;
    schedule->init_ns =
        random_span(schedule, MS, random_below(schedule, 16) ? SECOND : 60 * SECOND);
    schedule->step_count = 3 + random_below(schedule, MOST_STEPS - 2);
    unsigned unlucky_gpu = (unsigned)random_below(schedule, schedule->gpu_count);
    for (size_t i = 0; i < schedule->step_count; i++)
        schedule->steps[i] = random_step(schedule, unlucky_gpu);
    schedule->tail_ns = random_span(schedule, 3 * SECOND, 100 * SECOND);
    if (seed % 4 == 2)
        add_worker_trouble(schedule);
}
