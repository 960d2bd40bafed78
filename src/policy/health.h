/* The one judge of a GPU's health. Pure: it takes evidence and a clock. */
#pragma once

#include "base/reason.h"
#include "xid/xid.h"

enum health_level {
    HEALTH_WELL,
    HEALTH_WARNING,
    HEALTH_FAILED,
};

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
    char text[160];
    const char *remedy;
};

enum {
    HEALTH_MAX_INCIDENTS = 16,
    HEALTH_MAX_FIELDS = 48,
};

struct health_report {
    enum health_level level;
    size_t count;
    struct incident incidents[HEALTH_MAX_INCIDENTS]; /* the worst first */
    int64_t changes_at_ns; /* when the report will change with no new evidence, or NEVER */
};

struct health;

struct health *health_new(void);
void health_free(struct health *health);

/* The device fields that the rules use: the few that are always read, or all of them. */
size_t health_fields(bool all, const uint16_t **ids);

void health_note_xid(struct health *health, const struct xid *xid);
void health_note_value(struct health *health, unsigned field_id, double value, int64_t now_ns);
void health_note_missing(struct health *health, unsigned field_id, enum status status);
void health_note_unwatched(struct health *health, unsigned field_id); /* its incidents end */
void health_note_lost(struct health *health, bool lost);
void health_note_unresponsive(struct health *health, bool unresponsive); /* hung or crashing */
void health_note_driverless(struct health *health, bool driverless);

/* The GPU answers again after it was lost, or the driver was reloaded: old faults are over. */
void health_note_reset(struct health *health, int64_t now_ns);

void health_evaluate(const struct health *health, int64_t now_ns, struct health_report *out);

const char *health_system_name(enum health_system system); /* "PCIE", "MEM", ... */
