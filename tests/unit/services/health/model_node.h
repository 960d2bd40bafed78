/* The truth about the simulated node: its GPUs, their faults, and what is being done to it. */
#pragma once

#include "model_loop.h"
#include "schedule.h"

#include <stdio.h>

struct fault {
    enum step_kind kind;
    unsigned gpu;
    int64_t amount;
    int64_t at_ns;
    bool is_cured;
    bool is_logged;    /* in a log that the engine may read */
    bool is_delivered; /* a worker has told an engine of it */
    bool is_excused;   /* a clear has come after every report of it, so nothing may rest on it */
    unsigned events_under_way;
};

static struct node {
    struct schedule schedule;
    bool is_traced;
    unsigned boots;

    /* Since the boot. */
    struct fault faults[MOST_STEPS];
    size_t fault_count;
    int64_t reset_ns[MOST_GPUS];
    bool is_introduced[MOST_GPUS]; /* to an engine, in any boot */

    int64_t slow_call_ns, slow_until_ns;
    int64_t crashes_until_ns, hangs_until_ns; /* for every GPU */
    bool next_call_crashes;
    int64_t engine_started_ns;
    int64_t disturbed_until_ns; /* by a pause, slow calls or a release */
} node;

#define FOR_EACH_FAULT(variable)                                                          \
    for (struct fault *variable = node.faults; variable < node.faults + node.fault_count; \
         variable++)

#define TRACE(format, ...)                                                                      \
    (node.is_traced ? (void)printf("%14.6f " format "\n", to_seconds(loop.now_ns), __VA_ARGS__) \
                    : (void)0)

static bool is_xid(enum step_kind kind)
{
    return kind <= STEP_XID_BOTH_WAYS;
}

/* The latest uncured one, or NULL. */
static struct fault *fault_of(unsigned gpu, enum step_kind kind)
{
    struct fault *found = NULL;

    FOR_EACH_FAULT(fault)
    {
        if (fault->gpu == gpu && fault->kind == kind && !fault->is_cured)
            found = fault;
    }
    return found;
}

static struct fault *loss_of(unsigned gpu)
{
    struct fault *lost = fault_of(gpu, STEP_LOST);

    return lost != NULL ? lost : fault_of(gpu, STEP_VANISHED);
}

static const char *const gpu_uuids[MOST_GPUS] = {"GPU-a", "GPU-b", "GPU-c", "GPU-d"};
static const char *const gpu_bus_ids[MOST_GPUS] = {"00000000:10:00.0", "00000000:11:00.0",
                                                   "00000000:12:00.0", "00000000:13:00.0"};

/* The value of a field on a GPU that answers. `*shown` gets the fault that it shows, if any. */
static int64_t node_read(unsigned gpu, unsigned field_id, struct fault **shown)
{
    switch (field_id) {
    case 84: /* the InfoROM is valid */
        return 1;
    case 156: /* millijoules since the reset */
        return ((loop.now_ns - node.reset_ns[gpu]) / MS + 1) * (gpu % 2 ? 60 : 600);
    case 311:
        *shown = fault_of(gpu, STEP_ECC);
        return *shown != NULL;
    case 1523:
        *shown = fault_of(gpu, STEP_RECOVERY_ACTION);
        return *shown != NULL ? (*shown)->amount : 0;
    default:
        return 0;
    }
}
