/* The records of jobs in the state file, and their limits. */
#pragma once

#include "model/documents/job.h"
#include "services/groups/saved.h"
#include "services/jobs/gaps.h"
#include "services/jobs/tally.h"
#include "services/jobs/xid_place.h"

enum {
    MAX_RUNNING_JOBS = 256,
    MAX_JOB_INSTANCES = 1024,
};

static inline bool is_mig_kind(enum entity_kind kind)
{
    return kind == ENTITY_GPU_INSTANCE || kind == ENTITY_COMPUTE_INSTANCE;
}

/* Any of its pointers may be NULL. */
struct saved_usage {
    struct lasting_name of; /* a GPU's record has only the UUID */
    const char *name;
    struct optional_integer gpu, entity;
    bool in_group;
    struct gauge_tally *gauges[MEASURE_ROWS];
    struct counter_tally *counters[MEASURE_ROWS];
    struct energy_tally *energy;
    struct doc_job_processes *processes;
    struct doc_job_xids *xids;
    struct doc_job_health *health;

    /* Format 1 has none of these. */
    saved_xid_place xid_place;
    struct gaps *xid_gaps, *health_gaps;
    doc_job_findings findings;
};
typedef ARRAY_OF(struct saved_usage) saved_usages;

struct saved_job {
    const char *boot_id;
    int64_t started_ns, origin_ns, elapsed_ns, interval_ms, engine_restarts;
    bool simulated;
    double no_engine_seconds;
    saved_usages gpus, instances;
    integer_array awaited;
};

struct saved_finished {
    integer_array pids;
    struct optional_real kept_since; /* on the node's clock */
};

struct saved_clock {
    const char *boot_id;
    double earlier_boots_seconds, seconds;
};

/* A report's record is a struct doc_job. */
extern const struct record_kind running_kind, finished_kind, report_kind, clock_kind;
