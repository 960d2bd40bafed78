/* The processes that use a GPU. Plain data: it crosses the worker's socket. */
#pragma once

#include "model/fields/field.h"

/* How --proc-root reaches the engine and its workers. */
#define PROC_ROOT_VARIABLE "WARPGAUGE_PROC_ROOT"

enum {
    MAX_LISTED_PROCESSES = 32,
    JOB_ID_SIZE = 16,
    CONTAINER_ID_LENGTH = 64,
};

struct gpu_process {
    int64_t memory_bytes; /* negative if the driver does not say */
    uint32_t pid;
    int instance_id;       /* of the MIG instance that it runs in, or -1 */
    char name[52];         /* empty if it is not known */
    int utilization;       /* in percent; negative if it is not known */
    char job[JOB_ID_SIZE]; /* Slurm's id, else its SLUID; empty if neither is known */
    char pod_uid[40];      /* empty if none is known */
    char container_id[72]; /* likewise */
    unsigned only_draws;   /* not 0 if it uses graphics and no compute, as a display server does */
};

struct process_list {
    unsigned total, count;
    struct gpu_process items[MAX_LISTED_PROCESSES]; /* those with the most memory, first */
};

/* Watched as a field is, but outside the table, so that no name or id leads to it. */
extern const struct field processes_field;

/* Where the host's /proc is. */
const char *processes_root(void);
