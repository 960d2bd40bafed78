/*
 * A job's report. It is public and is kept on disk: docs/guides/jobs.md says what each member
 * means. What the reports of earlier releases lack is optional.
 */
#pragma once

#include "model/documents/common.h"
#include "model/documents/finding.h"
#include "model/entity.h"
#include "model/health_level.h"
#include "model/measures.h"

enum {
    JOB_REPORT_FORMAT = 1,

    /* For each GPU or instance. */
    JOB_MAX_PROCESSES = 64,
    JOB_MAX_XIDS = 10,
    JOB_MAX_INCIDENTS = 16,
};

/* A running job keeps its lists in these forms too. Times are seconds since it began. */

struct doc_job_process {
    int64_t pid;
    char name[64];
    struct optional_integer peak_memory_bytes;
    double first_seen, last_seen;
};

struct doc_job_processes {
    bool complete;
    ARRAY_OF(struct doc_job_process) list;
};

struct doc_job_xid {
    unsigned code;
    double at;
};

struct doc_job_xids {
    int64_t count;
    ARRAY_OF(struct doc_job_xid) list;
    struct optional_real unwatched_seconds;
};

struct doc_job_incident {
    enum health_level level;
    char system[16], code[64], text[128];
    double at;
};

struct doc_job_health {
    enum health_level level;
    ARRAY_OF(struct doc_job_incident) incidents;
    struct optional_real unknown_seconds, measured_share;
};

/* The worst that was found of its kind. Its `seconds` count every time that it held. */
struct doc_job_finding {
    struct doc_finding finding;
    double at;
};
typedef ARRAY_OF(struct doc_job_finding) doc_job_findings;

/* The measure's kind says which part of the union it has. */
struct doc_measure {
    double measured_share;
    union {
        struct {
            double mean, min, max;
        } gauge;
        struct {
            double joules, counter_seconds, integrated_seconds, unaccounted_seconds;
        } energy;
        struct {
            int64_t count;
        } errors;
        struct {
            double seconds, share;
        } throttling;
        struct doc_job_processes processes;
        struct doc_job_xids xids;
    };
};

/* What the job used of a GPU, a GPU instance or a compute instance. */
struct doc_usage {
    struct optional_integer gpu; /* that it is, or is part of */
    const char *uuid;
    const char *name;              /* an instance's is its profile */
    struct doc_job_health *health; /* or NULL */
    doc_job_findings findings;

    /* A measure is NULL if it was never measured, and then `missing` has a status and a text. */
    struct doc_measure *measures[MEASURE_ROWS];
    struct doc_reason *missing[MEASURE_ROWS];

    /* Only for an instance. */
    enum entity_kind kind;
    struct optional_integer entity; /* its id when it was last seen */
    bool in_group;                  /* otherwise its GPU was */
};
typedef ARRAY_OF(struct doc_usage) doc_usages;

struct doc_job {
    unsigned version;
    const char *id;
    bool simulated;
    double started, seconds;
    struct optional_real stopped;
    int64_t interval_ms;
    struct optional_integer engine_restarts, owner;
    struct optional_real no_engine_seconds;
    enum gpu_listing {
        GPUS_NOT_STATED,
        GPUS_COMPLETE,
        GPUS_INCOMPLETE,
    } gpus_complete;
    doc_usages gpus, instances;
};
