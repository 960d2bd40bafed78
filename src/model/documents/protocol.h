/* The control socket's requests and replies. docs/guides/control.md says what each key means. */
#pragma once

#include "model/check.h"
#include "model/documents/groups.h"
#include "model/documents/incident.h"
#include "model/documents/job.h"
#include "model/documents/policy.h"
#include "model/documents/status.h"
#include "model/refusal.h"

enum rpc_command {
    RPC_STATUS,
    RPC_WATCH,
    RPC_ROUND,
    RPC_STREAM,
    RPC_USAGE,
    RPC_EXPORT,
    RPC_CLAIM,
    RPC_FETCH,
    RPC_HAND_OVER,
    RPC_PAUSE,
    RPC_RELEASE,
    RPC_RESUME,
    RPC_RESTART,
    RPC_INJECT,
    RPC_CLEAR_FAULTS,
    RPC_LIST_FAULTS,
    RPC_HEALTH,
    RPC_HEALTH_CLEAR,
    RPC_HEALTH_FORGET,
    RPC_HEALTH_TESTED,
    RPC_HISTORY,
    RPC_INCIDENTS,
    RPC_INCIDENT,
    RPC_GROUP_CREATE,
    RPC_GROUP_DELETE,
    RPC_GROUP_ADD,
    RPC_GROUP_REMOVE,
    RPC_GROUP_LIST,
    RPC_FIELDGROUP_CREATE,
    RPC_FIELDGROUP_DELETE,
    RPC_FIELDGROUP_LIST,
    RPC_HEALTH_SET,
    RPC_POLICY_SET,
    RPC_POLICY_GET,
    RPC_JOB_CONFIGURE,
    RPC_JOB_START,
    RPC_JOB_STOP,
    RPC_JOB_REMOVE,
    RPC_JOB_REMOVE_ALL,
    RPC_JOB_REPORT,
    RPC_JOB_FIND,
    RPC_COMMAND_COUNT
};

enum {
    RPC_MAX_ENTITIES = 512,
};

struct rpc_export_options {
    int64_t interval_ms, xid_window_ms, clock_events_window_ms;
    bool old_namespace, no_hostname, replace_blanks, process_names;
    const char *devices, *hostname, *hostname_label;
    const char *compat; /* the name of a release's form; may be empty */
};

struct rpc_field_interval {
    const char *field; /* as the counters name it */
    int64_t interval_ms;
};

struct rpc_export_workloads {
    bool has_claims, virtual_gpus, jobs_from_cgroups, join_only, container_labels;
    int64_t process_metrics;
};

/* A command sends only its own members; codec/protocol.c lists them. */
struct rpc_request {
    enum rpc_command command;
    scalar_array gpus; /* numbers, UUIDs and bus ids; all while the items are NULL */
    text_array names;  /* of health_clear and health_forget; likewise */
    const char *fault; /* a JSON object, as in a scenario */
    ARRAY_OF(struct test_outcome) outcomes; /* of health_tested */
    struct history_query history;
    struct {
        const char *id;
    } incident;

    struct {
        scalar_array fields; /* names and ids */
        int64_t interval_ms;
        bool processes;
        entity_refs entities; /* in place of `gpus`; an id may be ENTITY_EVERY */
    } watch;
    struct {
        bool status; /* in place of the readings */
    } stream;
    struct {
        struct optional_real seconds;
        bool lease;
    } hold;
    struct {
        bool simulated, dry_run, displaced;
    } hand_over;
    struct {
        const char *counters;
        struct rpc_export_options *options;
        struct rpc_export_workloads *workloads;
        ARRAY_OF(struct rpc_field_interval) intervals;
    } export;
    struct {
        const char *kind, *piece;
        bool last;
    } claim;
    struct {
        const char *path, *query;
    } fetch;
    struct {
        int64_t id; /* also of the group that a command on health, policies or jobs names */
        const char *name;
        struct rpc_members {
            bool all;
            scalar_array names;
        } gpus;
        entity_refs entities; /* beside those */
        integer_array fields;
        int64_t mask;
        int64_t interval_ms; /* or 0 */
    } group;
    struct {
        struct policy_terms terms;
        struct optional_integer after; /* a cursor */
    } policy;
    struct {
        const char *id;
        struct optional_integer owner;
        int64_t pid;
    } job;
};

struct rpc_hold {
    unsigned gpu;
    enum hold hold;
    unsigned leases;
};

struct rpc_fault {
    const char *kind;
    const char *uuid, *call; /* empty for all */
    bool active;
    int64_t fired;
};

/* Only the members of the command that was sent are set. */
struct rpc_reply {
    struct arena arena; /* holds all that the members point to */
    bool ok;
    bool push; /* it belongs to a stream */
    const char *error;
    enum refusal_code code;
    const char *warning;

    struct doc_status *status;
    bool exporting;
    struct doc_readings *readings;
    struct doc_health *health;
    struct doc_history *history;
    struct doc_incidents incidents; /* the list, or the one that was asked for */
    int64_t interval_ms;            /* that a watch was granted */
    ARRAY_OF(struct rpc_hold) holds;
    ARRAY_OF(struct rpc_fault) faults;

    struct {
        uint64_t count;
        bool saved;
    } health_change;
    struct {
        struct optional_integer memory_bytes;
        struct optional_real cpu_seconds;
    } usage;
    struct {
        bool host_engine;
    } export;
    struct {
        int status;
        const char *body;
    } fetch;

    int64_t id; /* of a new group or field group */
    doc_groups groups;
    doc_field_groups fieldgroups;
    doc_policies policies;
    struct doc_notices notices;
    struct doc_job *report;
    struct {
        const char *id;
        struct optional_integer owner;
    } job;
};

/* Leaves it zeroed. */
static inline void rpc_reply_free(struct rpc_reply *reply)
{
    arena_free(&reply->arena);
    *reply = (struct rpc_reply){0};
}
