/*
 * The messages of DCGM 4's wire protocol, in host order. Each is a frame and a body. A request's
 * body is one of these structs, and its reply is the same struct filled in. `result` is a
 * dcgmReturn_t; a struct without one has its result in the frame.
 */
#pragma once

#include <dcgm/dcgm.h>
#include <stdint.h>

/* The release of DCGM whose protocol, library and commands we stand in for. */
#define DCGM_INTERFACE_VERSION "4.6.0"

#define WIRE_MAGIC UINT32_C(0xadbcbcad)

enum {
    WIRE_MAX_BODY_BYTES = 4 << 20,
    WIRE_MODULE_OWN = 0x5747, /* for the commands that DCGM does not have */
};

enum wire_frame_type {
    WIRE_COMMAND = 0x300,
    WIRE_POLICY_NOTICE = 0x400, /* a dcgmPolicyCallbackResponse_v2, under the registration's id */
    WIRE_REQUEST_OVER = 0x500,  /* the id of a registration that has ended, as a uint32_t */
};

struct wire_frame {
    uint32_t magic, request_id;
    int32_t length; /* of the body */
    int32_t type, status;
};

struct wire_header {
    uint32_t length, module, sub_command, connection_id, request_id, version;
};

/* The connection. */

struct wire_login {
    struct wire_header header;
    int32_t persists, result;
};

struct wire_version {
    struct wire_header header;
    dcgmVersionInfo_v2 info;
};

struct wire_engine_health {
    struct wire_header header;
    uint32_t health;
    int32_t result;
};

struct wire_module_status {
    struct wire_header header;
    dcgmModuleGetStatuses_v1 statuses;
    int32_t result;
};

/* Discovery. */

struct wire_devices {
    struct wire_header header;
    int32_t only_supported;
    uint32_t ids[DCGM_MAX_NUM_DEVICES];
    int32_t count, result;
};

struct wire_gpu_status {
    struct wire_header header;
    uint32_t gpu, status;
};

struct wire_architecture {
    struct wire_header header;
    uint32_t gpu, architecture;
    int32_t result;
};

struct wire_entities {
    struct wire_header header;
    uint32_t entity_group, ids[DCGM_GROUP_MAX_ENTITIES_V2], count, flags;
    int32_t result;
};

struct wire_hierarchy {
    struct wire_header header;
    dcgmMigHierarchy_v2 hierarchy;
    int32_t result;
};

struct wire_metric_groups {
    struct wire_header header;
    dcgmProfGetMetricGroups_v3 groups;
};

/* Groups and field groups. */

struct wire_group_create {
    struct wire_header header;
    uint32_t type;
    char name[1024];
    uint64_t group;
    int32_t result;
};

struct wire_group_destroy {
    struct wire_header header;
    uint32_t group;
    int32_t result;
};

struct wire_group_member {
    struct wire_header header;
    uint32_t group, entity_group, entity;
    int32_t result;
};

struct wire_group_info {
    struct wire_header header;
    uint32_t group;
    dcgmGroupInfo_v3 info;
    int64_t now_us; /* every sample that is stored from now on has a later time */
    int32_t result;
};

struct wire_group_ids {
    struct wire_header header;
    uint32_t ids[DCGM_MAX_NUM_GROUPS], count;
    int32_t result;
};

struct wire_field_group {
    struct wire_header header;
    dcgmFieldGroupInfo_v1 info;
    int32_t result;
};

struct wire_field_groups {
    struct wire_header header;
    dcgmAllFieldGroup_v1 all;
    int32_t result;
};

/* Watches and values. */

struct wire_watch {
    struct wire_header header;
    uint32_t group, field_group;
    int64_t interval_us;
    double keep_seconds;
    int32_t keep_samples, result;
};

struct wire_update {
    struct wire_header header;
    int32_t waits, result;
};

/* What follows the entities in a request for the latest values. */
struct wire_latest_terms {
    uint32_t entity_count; /* 0 for the group's */
    uint32_t field_group;
    uint16_t fields[DCGM_MAX_FIELD_IDS_PER_FIELD_GROUP];
    uint32_t field_count; /* 0 for the field group's */
    uint32_t flags;
    int32_t result;
    uint32_t record_bytes;
};

/* In a reply, `record_bytes` of records follow each of the next three. */
struct wire_latest_v2 {
    struct wire_header header;
    uint32_t group;
    dcgmGroupEntityPair_t entities[DCGM_GROUP_MAX_ENTITIES_V1];
    struct wire_latest_terms terms;
};

struct wire_latest {
    struct wire_header header;
    uint32_t group;
    dcgmGroupEntityPair_t entities[DCGM_GROUP_MAX_ENTITIES_V2];
    struct wire_latest_terms terms;
};

struct wire_history {
    struct wire_header header;
    uint32_t entity_group, entity, field;
    int64_t from_us, to_us; /* both count; 0 for no bound */
    uint32_t order;
    uint32_t count; /* the most that is wanted, and then how many there are */
    int32_t result;
    uint32_t record_bytes;
};

enum {
    WIRE_RECORD_VERSION = 1,
    WIRE_RECORD_INJECTED = 1, /* in `marks`, which DCGM leaves 0 */
    WIRE_MAX_RECORD_BYTES = 4185804,
};

/* Its value follows: 8 bytes, text and its zero, or a blob. Records are not aligned. */
struct wire_record {
    uint16_t length; /* with the value */
    uint8_t version, type;
    int8_t status;
    uint8_t entity_group;
    uint16_t field;
    int64_t time_us;
    uint32_t entity, marks;
};

struct wire_inject {
    struct wire_header header;
    uint32_t entity_group, entity;
    dcgmFieldValue_v1 value;
    int32_t result;
};

struct wire_pause {
    struct wire_header header;
    uint8_t pauses;
};

/* Topology and links. */

struct wire_pair_v1 {
    uint32_t gpu_a, gpu_b, links_a_to_b, links_b_to_a, path;
};

struct wire_pair {
    uint32_t gpu_a, gpu_b;
    uint64_t links_a_to_b, links_b_to_a, path;
};

enum {
    WIRE_MAX_PAIRS = DCGM_MAX_NUM_DEVICES * (DCGM_MAX_NUM_DEVICES - 1) / 2,
    WIRE_PAIRS_VERSION_1 = 0x010026c8,
    WIRE_PAIRS_VERSION_2 = 0x02003e08,
    WIRE_PREDEFINED_VERSION = 0x01000028,
};

struct wire_topology_v1 {
    struct wire_header header;
    uint32_t group, version, count;
    struct wire_pair_v1 pairs[WIRE_MAX_PAIRS];
    int32_t result;
};

struct wire_topology {
    struct wire_header header;
    uint32_t group, unused, version, count;
    struct wire_pair pairs[WIRE_MAX_PAIRS];
    int32_t result;
};

struct wire_affinity {
    struct wire_header header;
    uint32_t group, unused, count;
    struct {
        uint32_t gpu;
        uint64_t cpus[DCGM_AFFINITY_BITMASK_ARRAY_SIZE];
    } gpus[DCGM_MAX_NUM_DEVICES];
    int32_t result;
};

struct wire_links_v3 {
    struct wire_header header;
    dcgmNvLinkStatus_v4 links;
    int32_t result;
};

struct wire_links {
    struct wire_header header;
    dcgmNvLinkStatus_v5 links;
    int32_t result;
};

struct wire_peer_links {
    struct wire_header header;
    dcgmNvLinkP2PStatus_v1 links;
    int32_t result;
};

/* Jobs and processes. */

struct wire_watch_predefined {
    struct wire_header header;
    uint32_t version, type;
    uint64_t group;
    int64_t interval_us;
    double keep_seconds;
    int32_t keep_samples, unused, result;
};

struct wire_job {
    struct wire_header header;
    uint32_t group;
    char id[64];
    int32_t result;
};

struct wire_job_stats {
    struct wire_header header;
    char id[64];
    dcgmJobInfo_v3 stats;
    int32_t result;
};

struct wire_pid_info {
    struct wire_header header;
    uint32_t group;
    dcgmPidInfo_v2 info;
    int32_t result;
};

/* Health, policy and diagnostics. */

struct wire_health_get {
    struct wire_header header;
    uint64_t group;
    uint32_t systems;
};

struct wire_health_set {
    struct wire_header header;
    dcgmHealthSetParams_v2 params;
};

struct wire_health_check {
    struct wire_header header;
    uint64_t group;
    int64_t from_us, to_us;
    dcgmHealthResponse_v5 response;
};

struct wire_policy_get {
    struct wire_header header;
    uint64_t group;
    int32_t count, unused;
    dcgmPolicy_v1 policies[DCGM_MAX_NUM_DEVICES];
};

struct wire_policy_set {
    struct wire_header header;
    uint64_t group;
    dcgmPolicy_v1 policy;
};

struct wire_policy_register {
    struct wire_header header;
    uint64_t group;
    uint32_t conditions;
};

struct wire_diag_run {
    struct wire_header header;
    uint32_t action;
    dcgmRunDiag_v10 run;
    union {
        dcgmDiagResponse_v11 v11;
        dcgmDiagResponse_v12 v12;
    } response;
};

struct wire_bare {
    struct wire_header header;
};

/* Our own. */

struct wire_mode {
    struct wire_header header;
    uint32_t mode; /* a dcgmOperationMode_t, for this connection's later watches */
};

struct wire_fake_entities {
    struct wire_header header;
    dcgmCreateFakeEntities_v2 entities;
};

/* One field of one entity, with no group. */
struct wire_watch_one {
    struct wire_header header;
    uint32_t entity_group, entity, field;
    int32_t keep_samples;
    int64_t interval_us;
    double keep_seconds;
};

/* Of the engine and its workers together. */
struct wire_usage {
    struct wire_header header;
    int64_t memory_bytes, at_ns;
    double cpu_seconds;
};

struct wire_log_level {
    struct wire_header header;
    int32_t severity;
};

struct wire_variable {
    struct wire_header header;
    dcgmEnvVarInfo_v1 info;
};

struct wire_detach {
    struct wire_header header;
    uint32_t detaches; /* or else attaches */
};

/* What an embedded client must know to change engines. The driver is not asked. */
struct wire_hardware {
    struct wire_header header;
    uint32_t gpus;                        /* a bit for each id */
    uint32_t holds_counters;              /* of any GPU, or is about to take them */
    char uuids[DCGM_MAX_NUM_DEVICES][64]; /* empty until the driver has told it */
};
