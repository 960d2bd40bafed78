/* What the recorder has of an incident. Times are seconds since 1970. */
#pragma once

#include "model/documents/history.h"
#include "model/documents/holder.h"
#include "model/health_level.h"

enum {
    INCIDENT_FORMAT = 1
};

/* The worst that health made of it. It makes nothing of a routine one. */
enum incident_grade {
    INCIDENT_ROUTINE,
    INCIDENT_WARNING,
    INCIDENT_FAILED,
    INCIDENT_GRADES
};

struct doc_story_event {
    double time;
    const char *kind, *text;
    uint64_t count;
    unsigned xid, pid; /* or 0 */
    const char *process, *kernel_line;
};

/* One of health's incidents, which its text tells from the GPU's others. */
struct doc_story_health {
    enum health_level level;
    const char *system, *code, *text, *evidence, *remedy;
    bool open;
};

struct doc_story_xid {
    unsigned xid;
    uint64_t count;
};

struct doc_story_readings {
    struct doc_history *history; /* NULL if they are damaged */
    struct doc_power_samples {
        number_array time, watts;
    } power_samples;
};

struct doc_story {
    const char *id, *title;
    int64_t sequence; /* it orders them, whatever the clock did */
    double time, last_time;
    enum incident_grade grade;
    bool open, recording, simulated;
    struct optional_integer gpu;
    const char *uuid, *name, *bus_id, *driver_version;
    ARRAY_OF(struct doc_story_xid) xids;
    ARRAY_OF(struct doc_story_health) health;
    doc_process_stays processes;
    doc_holders holders;

    /* These are not in a list. */
    ARRAY_OF(struct doc_story_event) events;
    uint64_t events_left_out;
    text_array summary;
    struct doc_story_readings readings;
};

/* It has either the list or one incident. */
struct doc_incidents {
    unsigned version;
    ARRAY_OF(struct doc_story) incidents;
    struct doc_story *incident;
};

static inline const char *incident_grade_name(enum incident_grade grade)
{
    return grade == INCIDENT_FAILED ? "failed" : grade == INCIDENT_WARNING ? "warning" : "routine";
}
