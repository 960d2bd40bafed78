/*
 * The health service: it has the engine read every rule's fields, counts Xids, knows which GPUs the
 * node should have, and remembers all that in the state folder. Every output asks it.
 */
#pragma once

#include "engine/engine.h"
#include "model/check.h"
#include "services/health/rules.h"
#include "sources/nvidia/xid/ledger.h"

struct health_settings {
    const char *state_folder; /* or NULL */
    bool only_reads_state;
    bool is_brief; /* it serves one command, so a log file that it has no place in counts whole */
    const char *host_root; /* under which /sys, /proc and /dev are looked at; NULL for no PCI bus */
};

/* Call it before the engine's first turn, and free it before the engine. */
struct health_service *health_service_new(struct event_base *loop, struct engine *engine,
                                          const struct health_settings *settings);
void health_service_free(struct health_service *service); /* accepts NULL */

/*
 * A part of a GPU has the incidents of the GPU as a whole, and those of the GPU instance that it is
 * or is in, but not those of other instances. `since_ns` is as for health_of_gpu_since.
 */
void health_of_entity(const struct entity *entity, struct health_report *out);
void health_of_entity_since(const struct entity *entity, int64_t since_ns,
                            struct health_report *out);

/* In what follows, a MIG instance stands for its GPU. */

void health_of_gpu(const struct gpu *gpu, struct health_report *out);

/* The same for a client that has asked for fresh readings: older ones do not show it to be well. */
void health_of_gpu_since(const struct gpu *gpu, int64_t since_ns, struct health_report *out);

/* Never NULL. Its totals outlast a restart, and start again after a reboot or with another card. */
const struct xid_ledger *health_xids(const struct gpu *gpu);

/* Whether that holds the saved Xids and the kernel log's backlog, so that any more are new. */
bool health_has_all_xids(const struct gpu *gpu);

/* Whether an Xid that came now would be counted. */
bool health_sees_xids(const struct gpu *gpu);

/* Who held a MIG instance, or XID_WHOLE_GPU, at its Xids: UTF-8 that is saved with them. */
const char *health_xid_holders(const struct gpu *gpu, int instance); /* NULL until it is set */
void health_set_xid_holders(const struct gpu *gpu, int instance, const char *text);

/* How the rules on one field, or on Xids, are fed. */
struct health_feed {
    const struct field *field;
    enum health_system system;
    enum status status;       /* STATUS_OK, STATUS_UNSUPPORTED, or why the rules are unknown */
    const struct reason *why; /* NULL with STATUS_OK */
};

size_t health_feeds(const struct gpu *gpu, struct health_feed out[HEALTH_MAX_FIELDS]);

/* A GPU that the node should have, and that none of the engine's is known to be. */
struct unlisted_gpu {
    const char *uuid, *name; /* empty if it has never answered */
    char bus_id[32];         /* likewise if the driver gave none */
    bool is_missing;         /* otherwise the driver has yet to say */
    const struct xid_ledger *xids;
    struct health_report report;
};

/* Start the cursor at 0. */
bool health_next_unlisted(const struct engine *engine, size_t *cursor, struct unlisted_gpu *out);

struct node_health {
    enum health_level level;
    unsigned expected, missing;
    const struct reason *why_unknown; /* if that is no one GPU's doing; or NULL */
    bool reads_kernel_log, reads_pci_bus, has_state_folder;
};

/* With a watch, only the GPUs that it covers count; the unlisted too if it has vacancies. */
void health_of_node(const struct engine *engine, const struct watch *watch,
                    struct node_health *out);

bool health_reads_kernel_log(const struct engine *engine);
bool health_is_catching_up(const struct engine *engine); /* with what that log held at the start */

/*
 * Has every rule's fields read now, or for a guest at most once in a few seconds. Returns the time
 * to give health_is_fresh, which says whether the verdicts rest on readings made since.
 */
int64_t health_refresh(struct engine *engine, bool for_guest);
bool health_is_fresh(const struct engine *engine, int64_t since_ns);

/*
 * An operator's commands. `name` is a GPU's number, UUID or bus id, or NULL for all that the
 * command can apply to. They return how many GPUs they applied to.
 */
bool health_knows(const struct engine *engine, const char *name, struct buffer *error);
size_t health_clear(struct engine *engine, const char *name, const char *by, struct buffer *error);
size_t health_forget(struct engine *engine, const char *name, const char *by, struct buffer *error);

/* A failure opens an incident, and a pass ends it. Returns how many were of GPUs that it knows. */
size_t health_note_tests(struct engine *engine, const struct test_outcome *outcomes, size_t count,
                         const char *by);

/* Whether every change so far is in the state folder, or there is none. */
bool health_is_saved(const struct engine *engine);

/* Which GPU is meant. A text that is not known is empty. */
struct card_name {
    const struct gpu *gpu; /* NULL if the driver does not list it */
    const char *uuid, *name, *bus_id;
};

/* The flight recorder, which keeps the story of each incident. */
struct health_recorder {
    void *context;
    /* Each report of a new Xid. `counted` is false for the second report of the same one. */
    void (*on_xid)(void *context, const struct card_name *card, const struct xid *xid, bool counted,
                   enum health_level level);
    void (*on_change)(void *context); /* an incident may have opened or ended */
    const char *(*id_of)(void *context, const struct card_name *card, const char *text);
};

void health_set_recorder(struct engine *engine,
                         const struct health_recorder *recorder); /* or NULL */

static inline struct card_name card_name_of(const struct gpu *gpu)
{
    const struct identity *identity = &gpu->monitor.identity;

    return (struct card_name){gpu, identity->uuid, identity->name, identity->bus_id};
}
