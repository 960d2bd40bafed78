#include "codec/commands.h"

#include "codec/documents.h"
#include "codec/recorder.h"

#define DAY_MS INT64_C(86400000)
#define YEAR_MS (366 * DAY_MS)

/* clang-format off */
#define GPUS {VALUES(REQUEST, gpus), .omit = true, .verbatim = true, .fewest = 1, .most = MAX_GPUS}

static const struct schema no_keys;
static const struct schema gpus_request = SCHEMA(GPUS);

static const struct schema status_reply = SCHEMA(
    {POINTER(REPLY, status, status_schema), .required = true},
    {VALUE(REPLY, exporting)});

static const struct schema watch_request = SCHEMA(
    GPUS,
    {VALUES(REQUEST, watch.fields), .required = true, .verbatim = true, .most = REQUEST_MAX_FIELDS},
    {VALUE(REQUEST, watch.interval_ms), .min = 10, .max = DAY_MS},
    {VALUE(REQUEST, watch.processes), .omit = true},
    {OBJECTS(REQUEST, watch.entities, entity_choice_schema), .omit = true, .fewest = 1,
     .most = RPC_MAX_ENTITIES});
static const struct schema watch_reply = SCHEMA({VALUE(REPLY, interval_ms), .min = 1, .max = DAY_MS});

static const struct schema stream_request = SCHEMA({VALUE(REQUEST, stream.status), .omit = true});
static const struct schema stream_reply = SCHEMA(
    {POINTER(REPLY, status, status_schema), .omit = true},
    {POINTER(REPLY, readings, readings_schema), .omit = true});

static const struct schema usage_reply = SCHEMA(
    {VALUE(REPLY, usage.memory_bytes)},
    {VALUE(REPLY, usage.cpu_seconds)});

static const struct schema export_options_schema = SCHEMA(
    {VALUE(struct rpc_export_options, interval_ms), .min = 10, .max = YEAR_MS},
    {VALUE(struct rpc_export_options, xid_window_ms), .min = 1, .max = YEAR_MS},
    {VALUE(struct rpc_export_options, clock_events_window_ms), .min = 1, .max = YEAR_MS},
    {VALUE(struct rpc_export_options, old_namespace), .required = true},
    {VALUE(struct rpc_export_options, no_hostname), .required = true},
    {VALUE(struct rpc_export_options, replace_blanks), .required = true},
    {VALUE(struct rpc_export_options, process_names), .required = true},
    {VALUE(struct rpc_export_options, devices), .required = true, .verbatim = true},
    {VALUE(struct rpc_export_options, hostname), .required = true, .verbatim = true},
    {VALUE(struct rpc_export_options, hostname_label), .required = true, .verbatim = true},
    {VALUE(struct rpc_export_options, compat), .omit = true});
static const struct schema export_workloads_schema = SCHEMA(
    {VALUE(struct rpc_export_workloads, has_claims), .required = true},
    {VALUE(struct rpc_export_workloads, virtual_gpus), .required = true},
    {VALUE(struct rpc_export_workloads, jobs_from_cgroups), .required = true},
    {VALUE(struct rpc_export_workloads, join_only), .required = true},
    {VALUE(struct rpc_export_workloads, container_labels), .omit = true},
    {VALUE(struct rpc_export_workloads, process_metrics)});
static const struct schema field_interval_schema = SCHEMA(
    {VALUE(struct rpc_field_interval, field), .required = true},
    {VALUE(struct rpc_field_interval, interval_ms), .min = 10, .max = YEAR_MS});
static const struct schema export_request = SCHEMA(
    {VALUE(REQUEST, export.counters), .omit = true, .verbatim = true},
    {POINTER(REQUEST, export.options, export_options_schema), .omit = true},
    {POINTER(REQUEST, export.workloads, export_workloads_schema), .omit = true},
    {OBJECTS(REQUEST, export.intervals, field_interval_schema), .omit = true});
static const struct schema export_reply = SCHEMA({VALUE(REPLY, export.host_engine)});

static const struct schema claim_request = SCHEMA(
    {VALUE(REQUEST, claim.kind)},
    {VALUE(REQUEST, claim.piece), .verbatim = true},
    {VALUE(REQUEST, claim.last)});

static const struct schema fetch_request = SCHEMA(
    {VALUE(REQUEST, fetch.path)},
    {VALUE(REQUEST, fetch.query), .omit = true});
static const struct schema fetch_reply = SCHEMA(
    {VALUE(REPLY, fetch.status), .min = 200, .max = 599},
    {VALUE(REPLY, fetch.body), .required = true, .verbatim = true});

static const struct schema hand_over_request = SCHEMA(
    {VALUE(REQUEST, hand_over.simulated)},
    {VALUE(REQUEST, hand_over.dry_run)},
    {VALUE(REQUEST, hand_over.displaced), .omit = true});

static const struct schema hold_request = SCHEMA(
    GPUS,
    {VALUE(REQUEST, hold.seconds), .omit = true},
    {VALUE(REQUEST, hold.lease), .omit = true});
static const struct schema hold_schema = SCHEMA(
    {VALUE(struct rpc_hold, gpu)},
    {ENUM(struct rpc_hold, hold, hold_names), .required = true},
    {VALUE(struct rpc_hold, leases)});
static const struct schema hold_reply = SCHEMA({OBJECTS(REPLY, holds, hold_schema), .key = "gpus"});

static const struct schema inject_request = SCHEMA(GPUS, {CUSTOM(REQUEST, fault, &type_fragment)});
static const struct schema fault_schema = SCHEMA(
    {VALUE(struct rpc_fault, kind)},
    {VALUE(struct rpc_fault, uuid)},
    {VALUE(struct rpc_fault, call)},
    {VALUE(struct rpc_fault, active)},
    {VALUE(struct rpc_fault, fired)});
static const struct schema faults_reply = SCHEMA({OBJECTS(REPLY, faults, fault_schema)});

static const struct schema health_reply = SCHEMA(
    {POINTER(REPLY, health, health_schema), .required = true});
static const struct schema health_change_request = SCHEMA(
    {VALUES(REQUEST, names), .omit = true, .verbatim = true, .fewest = 1, .most = 256});
static const struct schema outcome_schema = SCHEMA(
    {VALUE(struct test_outcome, uuid), .required = true},
    {ENUM(struct test_outcome, test, check_test_names), .required = true},
    {ENUM(struct test_outcome, cause, check_cause_names), .omit = true},
    {VALUE(struct test_outcome, evidence), .omit = true});
static const struct schema health_tested_request = SCHEMA(
    {OBJECTS(REQUEST, outcomes, outcome_schema), .required = true, .fewest = 1,
     .most = CHECK_TEST_COUNT});
static const struct schema health_change_reply = SCHEMA(
    {VALUE(REPLY, health_change.count)},
    {POINTER(REPLY, health, health_schema), .required = true},
    {VALUE(REPLY, health_change.saved)});

static const struct schema history_request = SCHEMA(
    {VALUE(REQUEST, history.last), .omit = true, .min = 1, .max = INT32_MAX},
    {VALUE(REQUEST, history.from), .omit = true},
    {VALUE(REQUEST, history.to), .omit = true},
    {VALUE(REQUEST, history.points), .omit = true, .min = 1, .max = HISTORY_MOST_POINTS},
    {VALUE(REQUEST, history.step), .omit = true, .min = 1, .max = HISTORY_DAY_SECONDS},
    {VALUES(REQUEST, history.gpus), .omit = true, .verbatim = true, .fewest = 1, .most = MAX_GPUS},
    {VALUES(REQUEST, history.columns), .omit = true, .fewest = 1, .most = 64});
static const struct schema history_reply = SCHEMA(
    {POINTER(REPLY, history, history_schema), .required = true});
static const struct schema incidents_reply = SCHEMA({MERGED(REPLY, incidents, incident_list_schema)});
static const struct schema incident_request = SCHEMA({VALUE(REQUEST, incident.id), .required = true});
static const struct schema incident_reply = SCHEMA({MERGED(REPLY, incidents, one_incident_schema)});
/* clang-format on */

const struct command_format command_formats[RPC_COMMAND_COUNT] = {
    [RPC_STATUS] = {"status", &gpus_request, &status_reply},
    [RPC_WATCH] = {"watch", &watch_request, &watch_reply},
    [RPC_ROUND] = {"round", &no_keys, &status_reply},
    [RPC_STREAM] = {"stream", &stream_request, &stream_reply},
    [RPC_USAGE] = {"usage", &no_keys, &usage_reply},
    [RPC_EXPORT] = {"export", &export_request, &export_reply},
    [RPC_CLAIM] = {"claim", &claim_request, &no_keys},
    [RPC_FETCH] = {"fetch", &fetch_request, &fetch_reply},
    [RPC_HAND_OVER] = {"hand_over", &hand_over_request, &no_keys},
    [RPC_PAUSE] = {"pause", &hold_request, &hold_reply},
    [RPC_RELEASE] = {"release", &hold_request, &hold_reply},
    [RPC_RESUME] = {"resume", &gpus_request, &hold_reply},
    [RPC_RESTART] = {"restart", &gpus_request, &hold_reply},
    [RPC_INJECT] = {"inject", &inject_request, &no_keys},
    [RPC_CLEAR_FAULTS] = {"clear_faults", &gpus_request, &no_keys},
    [RPC_LIST_FAULTS] = {"list_faults", &no_keys, &faults_reply},
    [RPC_HEALTH] = {"health", &no_keys, &health_reply},
    [RPC_HEALTH_CLEAR] = {"health_clear", &health_change_request, &health_change_reply},
    [RPC_HEALTH_FORGET] = {"health_forget", &health_change_request, &health_change_reply},
    [RPC_HEALTH_TESTED] = {"health_tested", &health_tested_request, &health_change_reply},
    [RPC_HISTORY] = {"history", &history_request, &history_reply},
    [RPC_INCIDENTS] = {"incidents", &no_keys, &incidents_reply},
    [RPC_INCIDENT] = {"incident", &incident_request, &incident_reply},
    [RPC_GROUP_CREATE] = {"group_create", &group_create_request, &new_id_reply},
    [RPC_GROUP_DELETE] = {"group_delete", &group_id_request, &no_keys},
    [RPC_GROUP_ADD] = {"group_add", &group_members_request, &no_keys},
    [RPC_GROUP_REMOVE] = {"group_remove", &group_members_request, &no_keys},
    [RPC_GROUP_LIST] = {"group_list", &no_keys, &group_list_reply},
    [RPC_FIELDGROUP_CREATE] = {"fieldgroup_create", &fieldgroup_create_request, &new_id_reply},
    [RPC_FIELDGROUP_DELETE] = {"fieldgroup_delete", &group_id_request, &no_keys},
    [RPC_FIELDGROUP_LIST] = {"fieldgroup_list", &no_keys, &fieldgroup_list_reply},
    [RPC_HEALTH_SET] = {"health_set", &health_set_request, &no_keys},
    [RPC_POLICY_SET] = {"policy_set", &policy_set_request, &policy_reply},
    [RPC_POLICY_GET] = {"policy_get", &policy_get_request, &policy_reply},
    [RPC_JOB_CONFIGURE] = {"job_configure", &job_configure_request, &no_keys},
    [RPC_JOB_START] = {"job_start", &job_start_request, &no_keys},
    [RPC_JOB_STOP] = {"job_stop", &job_request, &no_keys},
    [RPC_JOB_REMOVE] = {"job_remove", &job_request, &no_keys},
    [RPC_JOB_REMOVE_ALL] = {"job_remove_all", &no_keys, &no_keys},
    [RPC_JOB_REPORT] = {"job_report", &job_request, &job_report_reply},
    [RPC_JOB_FIND] = {"job_find", &job_find_request, &job_find_reply},
};
