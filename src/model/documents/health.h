/* The health document, and the parts of it that the status document has too. */
#pragma once

#include "model/documents/common.h"
#include "model/health_level.h"

enum {
    HEALTH_FORMAT = 1
};

struct doc_incident {
    enum health_level level;
    const char *system, *code, *text, *evidence, *remedy;
    double age_seconds;
    unsigned xid; /* or 0 */
    struct optional_integer instance;
    const char *test, *cause; /* of the check that opened it */
    const char *id;           /* of its recording */
};

struct doc_verdict {
    enum health_level level;
    ARRAY_OF(struct doc_incident) incidents;
    struct doc_reason *reason; /* or NULL */
    struct optional_real unwatched_seconds;
};

struct doc_xid {
    unsigned xid;
    uint64_t count;
    const char *name, *culprit, *remedy;
};

struct doc_rule {
    unsigned field;
    const char *name, *system;
    enum feed_state {
        RULE_FED,
        RULE_UNSUPPORTED,
        RULE_UNKNOWN,
    } state;
    struct doc_reason *reason; /* only its status and text; or NULL */
};

struct doc_instance_health {
    unsigned instance, entity;
    struct doc_verdict health;
};

/* A GPU's identity and health, whether or not the driver lists it. */
struct doc_card {
    struct optional_integer gpu; /* unknown for an unlisted one */
    const char *uuid, *name, *bus_id;
    struct doc_verdict health;
    ARRAY_OF(struct doc_xid) xids;
    bool missing; /* only for an unlisted one */

    /* Only in the health document's `gpus`. */
    ARRAY_OF(struct doc_rule) rules;
    ARRAY_OF(struct doc_instance_health) instances;
};
typedef ARRAY_OF(struct doc_card) doc_cards;

struct doc_node_health {
    enum health_level level;
    struct doc_reason *reason; /* or NULL */
    unsigned gpus_expected;
    doc_cards unlisted;
    bool reads_kernel_log, reads_pci_bus, has_state_folder, simulator;
};

struct doc_health {
    unsigned version;
    bool simulated;
    double time;
    struct doc_node_health node;
    doc_troubles troubles;
    doc_cards gpus;
};

/* What `warpgauge health` prints. */
struct doc_health_check {
    struct doc_health health;
    bool engine;
    text_array not_seen;
};
