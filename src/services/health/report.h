/* What is said of a GPU's health. */
#pragma once

#include "base/clock.h"
#include "base/reason.h"
#include "model/health_level.h"

/* In the order of DCGM_EXP_GPU_HEALTH_STATUS's rows. */
enum health_system {
    SYSTEM_PCIE,
    SYSTEM_NVLINK,
    SYSTEM_PMU,
    SYSTEM_MCU,
    SYSTEM_MEMORY,
    SYSTEM_SM,
    SYSTEM_INFOROM,
    SYSTEM_THERMAL,
    SYSTEM_POWER,
    SYSTEM_DRIVER,
    SYSTEM_ALL,
    SYSTEM_COUNT
};

struct incident {
    enum health_level level;
    enum health_system system;
    const char *code; /* DCGM's name, such as "DCGM_FR_FALLEN_OFF_BUS" */
    const char *remedy;
    bool is_beyond_reset; /* it needs a reboot or service, so it leads those of its level */
    int64_t since_ns;
    unsigned xid;     /* 0 unless it rests on an Xid */
    bool in_instance; /* it concerns one MIG instance alone */
    unsigned instance;
    const char *test, *cause; /* NULL unless a check opened it */
    const char *id;           /* of its recording, until the turn ends; or NULL */
    char text[96];
    char evidence[208];
};

/* Less is the moment in which a worker is replaced. */
#define UNWATCHED_WORTH_STATING_NS (SECOND / 2)

enum {
    HEALTH_MAX_INCIDENTS = 16,
};

struct health_report {
    enum health_level level;
    size_t count;
    struct incident incidents[HEALTH_MAX_INCIDENTS]; /* the worst first */
    int64_t changes_at_ns; /* when an incident will lapse with no new evidence, or NEVER */

    const struct reason *why_unknown; /* of the first rule that lacks evidence; or NULL */
    unsigned unknown_systems;         /* a bit for each system that has such a rule */
    int64_t unwatched_ns;             /* for this long, an Xid could have passed unseen */
};

/* Keeps the worst first, drops the mildest from a full report, and says nothing twice. */
void health_report_add(struct health_report *report, const struct incident *incident,
                       int64_t until_ns);

const char *health_system_name(enum health_system system); /* "PCIE", "MEM", ... */
