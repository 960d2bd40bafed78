/*
 * What the verdicts must be, from the node's truth alone. Of the product it uses only what every
 * output shows: a level for each GPU and for the node, and whether a GPU is called unresponsive.
 */
#pragma once

#include "model_workers.h"
#include "services/health/service.h"

/* The engine has had its turn. */
#define MOMENT_NS (10 * MS)
/* Fields are read every 30 s, and a hang takes some seconds more to tell. */
#define NOTICE_NS (40 * SECOND)
/* However slow the driver, no reading is trusted for longer than this. */
#define OLDEST_READING_NS (91 * SECOND)

/* Why the engine must know of a fault. */
enum ground {
    GROUND_NONE,
    GROUND_RESTART,  /* it was logged or reported before this engine started */
    GROUND_REPORT,   /* a worker has told it */
    GROUND_LOG,      /* the kernel has logged it */
    GROUND_AT_START, /* the GPU has shown it ever since the engine started */
    GROUND_TIME,     /* the GPU has shown it for long enough */
    GROUNDS
};

static const char *const ground_names[GROUNDS] = {"",       "known before a restart", "reported",
                                                  "logged", "there from the start",   "overdue"};

/* What one schedule has put to the test. Each entry is 0 or 1, and a sum in the totals. */
struct coverage {
    uint64_t failed_for[FAULT_KINDS]; /* the GPU was blamed while it had no other fault */
    uint64_t grounds[GROUNDS];
    uint64_t well_after[STEP_KINDS]; /* a sound GPU was well */
    uint64_t cured_by[STEP_KINDS];   /* a GPU that had been blamed was well again */
    uint64_t well_beside_hang, only_gpu_hung, only_gpu_healed;
};

static struct {
    char violation[400];
    struct coverage coverage;
    enum health_level levels[MOST_GPUS];
    bool was_blamed[MOST_GPUS];
    enum step_kind last_cure[MOST_GPUS];
    bool has_happened[STEP_KINDS];
} oracle;

static enum ground ground_for(const struct fault *fault)
{
    bool is_older = fault->at_ns < node.engine_started_ns;
    bool has_run = loop.now_ns > max_i64(fault->at_ns, loop.engine_stopped_until_ns) + MOMENT_NS;

    if (fault->is_cured)
        return GROUND_NONE;
    if (is_xid(fault->kind) && is_older && (fault->is_delivered || fault->is_logged))
        return GROUND_RESTART;
    /* Nothing tells that the node should have the GPU. */
    if (!is_xid(fault->kind) && fault_of(fault->gpu, STEP_VANISHED) != NULL &&
        !node.is_introduced[fault->gpu] && !node.schedule.shows_pci_bus)
        return GROUND_NONE;
    if (fault->is_delivered)
        return GROUND_REPORT;
    if (is_xid(fault->kind))
        return fault->is_logged && has_run ? GROUND_LOG : GROUND_NONE;
    if (is_older)
        return GROUND_AT_START;
    if (loop.now_ns > max_i64(fault->at_ns, node.disturbed_until_ns) + NOTICE_NS ||
        (has_run && loop.now_ns > fault->at_ns + OLDEST_READING_NS))
        return GROUND_TIME;
    return GROUND_NONE;
}

static bool may_be_blamed(unsigned gpu)
{
    FOR_EACH_FAULT(fault)
    {
        if (fault->gpu == gpu && !fault->is_excused)
            return true;
    }
    return false;
}

static void require_no_fault(unsigned gpu, const char *who)
{
    FOR_EACH_FAULT(fault)
    {
        enum ground ground = fault->gpu == gpu ? ground_for(fault) : GROUND_NONE;
        if (ground != GROUND_NONE)
            snprintf(oracle.violation, sizeof(oracle.violation),
                     "%s is well despite GPU %u's fault \"%s\" of %.6f s, %s", who, gpu,
                     step_kinds[fault->kind].name, to_seconds(fault->at_ns), ground_names[ground]);
    }
}

static void count_blame(unsigned gpu)
{
    const struct fault *only = NULL;
    size_t count = 0;

    FOR_EACH_FAULT(fault)
    {
        only = fault->gpu == gpu ? fault : only;
        count += fault->gpu == gpu;
    }
    if (count == 1)
        oracle.coverage.failed_for[only->kind] = 1;
    if (count == 1 && only->kind == STEP_HUNG && node.schedule.gpu_count == 1)
        oracle.coverage.only_gpu_hung = 1;
    oracle.was_blamed[gpu] = true;
}

static void count_well(unsigned gpu)
{
    struct coverage *coverage = &oracle.coverage;

    if (oracle.was_blamed[gpu]) {
        coverage->cured_by[oracle.last_cure[gpu]] = 1;
        coverage->only_gpu_healed |= coverage->only_gpu_hung;
    }
    oracle.was_blamed[gpu] = false;
    if (may_be_blamed(gpu) || loop.now_ns < node.disturbed_until_ns)
        return;
    for (enum step_kind kind = 0; kind < STEP_KINDS; kind++)
        coverage->well_after[kind] |= oracle.has_happened[kind];
    for (unsigned other = 0; other < node.schedule.gpu_count; other++)
        coverage->well_beside_hang |= oracle.was_blamed[other] && fault_of(other, STEP_HUNG);
}

static void judge(unsigned gpu, const struct health_report *report)
{
    bool is_blamed = report->level == HEALTH_WARNING || report->level == HEALTH_FAILED;

    if (gpu != NO_GPU && report->level != oracle.levels[gpu])
        TRACE("GPU %u is %s: %s", gpu, health_level_name(report->level),
              is_blamed                     ? report->incidents[0].evidence
              : report->why_unknown != NULL ? report->why_unknown->text
                                            : "");
    if (gpu != NO_GPU)
        oracle.levels[gpu] = report->level;
    if (is_blamed && !may_be_blamed(gpu))
        snprintf(oracle.violation, sizeof(oracle.violation), "sound GPU %u is blamed: %s (%s)", gpu,
                 report->incidents[0].text, report->incidents[0].evidence);
    else if (is_blamed)
        count_blame(gpu);
    if (report->level == HEALTH_WELL) {
        require_no_fault(gpu, "the GPU");
        count_well(gpu);
    }
}

/* An Xid or a loss does not make a neighbour's hang, or the driver's crash, the GPU's own. */
static void judge_blame(unsigned gpu, const struct lane *blamed)
{
    if (blamed == NULL)
        return;
    FOR_EACH_FAULT(fault)
    {
        if (fault->gpu == gpu && (fault->kind == STEP_HUNG || fault->kind == STEP_CRASHING))
            return;
    }
    snprintf(oracle.violation, sizeof(oracle.violation),
             "GPU %u has never hung or crashed, but is blamed: %s", gpu, blamed->failure->text);
}

static unsigned gpu_named(const char *uuid, const char *bus_id)
{
    unsigned gpu = 0;

    while (gpu < MOST_GPUS && strcmp(uuid, gpu_uuids[gpu]) != 0 &&
           strcmp(bus_id, gpu_bus_ids[gpu]) != 0)
        gpu++;
    return gpu;
}

static void oracle_check(const struct engine *engine)
{
    struct health_report report;
    struct unlisted_gpu unlisted;
    struct node_health whole;
    bool is_all_well = true;

    FOR_EACH_GPU(gpu, engine) {
        const char *uuid = gpu->monitor.identity.uuid;
        unsigned card = uuid[0] != '\0' ? gpu_named(uuid, "") : links.gpu_in_slot[gpu->slot];
        health_of_gpu(gpu, &report);
        judge(card, &report);
        judge_blame(card, gpu_is_unresponsive(gpu));
        is_all_well &= report.level == HEALTH_WELL;
    }
    for (size_t cursor = 0; health_next_unlisted(engine, &cursor, &unlisted);) {
        judge(gpu_named(unlisted.uuid, unlisted.bus_id), &unlisted.report);
        is_all_well &= unlisted.report.level == HEALTH_WELL;
    }
    /* A faulty GPU may have no verdict at all, and then the node's must make up for it. */
    FOR_EACH_FAULT(fault)
    {
        enum ground ground = ground_for(fault);
        oracle.coverage.grounds[ground] = 1;
        if (ground == GROUND_NONE || !is_all_well)
            continue;
        health_of_node(engine, NULL, &whole);
        if (whole.level == HEALTH_WELL)
            require_no_fault(fault->gpu, "the node");
    }
}

/* So that saying "unknown" for ever does not pass. NO_GPU if every sound GPU is well. */
static unsigned oracle_awaited_gpu(void)
{
    FOR_EACH_FAULT(fault)
    {
        /* It takes the lock that all need, again and again. */
        if (fault->kind == STEP_HUNG && !fault->is_cured && node.schedule.lock == LOCK_MACHINE)
            return NO_GPU;
    }
    for (unsigned gpu = 0; gpu < node.schedule.gpu_count; gpu++) {
        if (!may_be_blamed(gpu) && oracle.levels[gpu] != HEALTH_WELL)
            return gpu;
    }
    return NO_GPU;
}
