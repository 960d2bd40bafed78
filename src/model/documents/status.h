/* The status document, and the readings that a stream pushes. */
#pragma once

#include "model/documents/finding.h"
#include "model/documents/health.h"
#include "model/documents/holder.h"
#include "model/entity.h"
#include "model/hold.h"
#include "model/messages.h"

enum {
    STATUS_FORMAT = 1
};

struct doc_field {
    unsigned id;
    const char *name;
    enum status status;
    enum source source;  /* SOURCE_COUNT if no single one serves it */
    struct scalar value; /* only with STATUS_OK, and not always then */
    struct optional_real age_seconds;
    enum entity_kind of;       /* of the entity above whose value this is; else ENTITY_KIND_COUNT */
    struct doc_reason *reason; /* NULL with STATUS_OK */
};
typedef ARRAY_OF(struct doc_field) doc_fields;

struct doc_source {
    bool up;
    uint64_t restarts, dropped;
    struct optional_integer sets;
    struct doc_reason *reason; /* or NULL */
};

struct doc_sources {
    struct doc_source *of[SOURCE_COUNT]; /* NULL for one that is not in use */
};

struct doc_process {
    unsigned pid;
    const char *name;
    struct optional_integer memory_bytes;
    bool graphics_only;
};

struct doc_processes {
    enum status status;
    struct doc_reason *reason; /* NULL with STATUS_OK */
    struct optional_integer count;
    ARRAY_OF(struct doc_process) list;
};

struct doc_event {
    double time;
    const char *kind, *text;
    enum source source; /* or SOURCE_COUNT */
    enum status status; /* STATUS_COUNT unless it is a fault */
    struct optional_integer xid, count;
};

/* A compute instance or a link. */
struct doc_part {
    unsigned number, entity;
    const char *profile, *uuid; /* of a compute instance */
    doc_fields fields;
};

struct doc_instance {
    unsigned instance, entity;
    const char *profile, *uuid;
    struct doc_verdict health;
    struct doc_sources sources;
    doc_fields fields;
    ARRAY_OF(struct doc_part) compute_instances;
    doc_findings findings; /* with no items if none are looked for */
    doc_holders holders;   /* only for the web page */
};

struct doc_gpu {
    struct doc_card card;
    struct optional_integer architecture;
    const char *chip;
    enum hold hold;
    struct doc_sources sources;
    doc_fields fields;
    struct doc_processes *processes; /* NULL unless the watch asks for them */
    ARRAY_OF(struct doc_instance) instances;
    ARRAY_OF(struct doc_part) links;
    ARRAY_OF(struct doc_event) events;
    doc_findings findings; /* both as for an instance */
    doc_holders holders;
    const char *verdict; /* added by doctor */
};

struct doc_driver {
    const char *version, *cupti_path, *kernel_log;
    struct doc_reason *reason; /* or NULL */
};

struct doc_worker {
    const char *kind;
    struct optional_integer pid, gpu;
    bool retiring;
};

struct doc_status {
    unsigned version;
    const char *warpgauge;
    bool simulated;
    double time;
    struct optional_real interval_seconds;
    struct doc_driver driver;
    ARRAY_OF(struct doc_worker) workers;
    doc_troubles troubles;
    struct doc_node_health health;
    ARRAY_OF(struct doc_gpu) gpus;
    const char *verdict; /* added by doctor */
};

/* What the web page polls. */
struct doc_live {
    struct doc_status status;
    bool process_names;
};

struct doc_entity_readings {
    struct entity_ref entity;
    const char *uuid;  /* only of a MIG instance, whose id may pass to another */
    doc_fields fields; /* without their names */
};

struct doc_readings {
    double time;
    ARRAY_OF(struct doc_entity_readings) entities; /* those that are there; each before its parts */
};

static inline unsigned doc_gpu_id(const struct doc_gpu *gpu)
{
    return (unsigned)gpu->card.gpu.value;
}

/* These return NULL if there is none. */
const struct doc_gpu *doc_find_gpu(const struct doc_status *status, unsigned id);
const struct doc_field *doc_find_field(const doc_fields *fields, unsigned id);

void doc_hide_process_names(struct doc_status *status);

/* Unknown unless the field is there and has a number. */
struct optional_real doc_field_number(const doc_fields *fields, unsigned id);
