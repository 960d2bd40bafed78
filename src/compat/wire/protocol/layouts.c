#include "compat/wire/protocol/layouts.h"

#include <stdbool.h>

#define CORE DcgmModuleIdCore
#define SIZED(version, tag) (version) << 24 | sizeof(struct tag), sizeof(struct tag)
#define PLAIN(version, tag) SIZED(version, tag), 0
#define WITH_RESULT(version, tag) SIZED(version, tag), offsetof(struct tag, result)

/* The version words of the requests for values count a buffer of 4 MiB, which is not sent. */
const struct wire_layout wire_layouts[WIRE_COMMAND_COUNT] = {
    [WIRE_LOGIN] = {CORE, 36, WITH_RESULT(1, wire_login)},
    [WIRE_VERSION] = {CORE, 10, PLAIN(1, wire_version)},
    [WIRE_ENGINE_HEALTH] = {CORE, 48, WITH_RESULT(1, wire_engine_health)},
    [WIRE_MODULE_STATUS] = {CORE, 47, WITH_RESULT(1, wire_module_status)},
    [WIRE_DEVICES] = {CORE, 34, WITH_RESULT(1, wire_devices)},
    [WIRE_GPU_STATUS] = {CORE, 9, PLAIN(1, wire_gpu_status)},
    [WIRE_ARCHITECTURE] = {CORE, 70, WITH_RESULT(1, wire_architecture)},
    [WIRE_ENTITIES] = {CORE, 14, WITH_RESULT(2, wire_entities)},
    [WIRE_HIERARCHY] = {CORE, 50, WITH_RESULT(1, wire_hierarchy)},
    [WIRE_METRIC_GROUPS] = {CORE, 51, PLAIN(1, wire_metric_groups)},
    [WIRE_GROUP_CREATE] = {CORE, 11, WITH_RESULT(1, wire_group_create)},
    [WIRE_GROUP_DESTROY] = {CORE, 13, WITH_RESULT(1, wire_group_destroy)},
    [WIRE_GROUP_ADD] = {CORE, 35, WITH_RESULT(1, wire_group_member)},
    [WIRE_GROUP_REMOVE] = {CORE, 12, WITH_RESULT(1, wire_group_member)},
    [WIRE_GROUP_INFO] = {CORE, 16, WITH_RESULT(2, wire_group_info)},
    [WIRE_GROUP_IDS] = {CORE, 15, WITH_RESULT(1, wire_group_ids)},
    [WIRE_FIELD_GROUP_CREATE] = {CORE, 38, WITH_RESULT(1, wire_field_group)},
    [WIRE_FIELD_GROUP_DESTROY] = {CORE, 39, WITH_RESULT(1, wire_field_group)},
    [WIRE_FIELD_GROUP_INFO] = {CORE, 40, WITH_RESULT(1, wire_field_group)},
    [WIRE_FIELD_GROUPS] = {CORE, 49, WITH_RESULT(1, wire_field_groups)},
    [WIRE_WATCH] = {CORE, 29, WITH_RESULT(1, wire_watch)},
    [WIRE_UNWATCH] = {CORE, 30, WITH_RESULT(1, wire_watch)},
    [WIRE_UPDATE] = {CORE, 25, WITH_RESULT(1, wire_update)},
    [WIRE_LATEST_V2] = {CORE, 52, 0x023fe334, sizeof(struct wire_latest_v2),
                        offsetof(struct wire_latest_v2, terms.result)},
    [WIRE_LATEST_V3] = {CORE, 63, 0x03400134, sizeof(struct wire_latest),
                        offsetof(struct wire_latest, terms.result)},
    [WIRE_LATEST] = {CORE, 79, 0x04400000, sizeof(struct wire_latest),
                     offsetof(struct wire_latest, terms.result)},
    [WIRE_HISTORY] = {CORE, 54, 0x023fe048, sizeof(struct wire_history),
                      offsetof(struct wire_history, result)},
    [WIRE_INJECT] = {CORE, 27, WITH_RESULT(1, wire_inject)},
    [WIRE_PAUSE] = {DcgmModuleIdProfiling, 4, PLAIN(1, wire_pause)},
    [WIRE_TOPOLOGY_V1] = {CORE, 31, WITH_RESULT(1, wire_topology_v1)},
    [WIRE_TOPOLOGY] = {CORE, 31, WITH_RESULT(2, wire_topology)},
    [WIRE_AFFINITY] = {CORE, 32, WITH_RESULT(1, wire_affinity)},
    [WIRE_LINKS_V3] = {CORE, 43, WITH_RESULT(3, wire_links_v3)},
    [WIRE_LINKS] = {CORE, 43, WITH_RESULT(4, wire_links)},
    [WIRE_PEER_LINKS] = {CORE, 71, WITH_RESULT(1, wire_peer_links)},
    [WIRE_WATCH_PREDEFINED] = {CORE, 45, WITH_RESULT(1, wire_watch_predefined)},
    [WIRE_JOB_START] = {CORE, 17, WITH_RESULT(1, wire_job)},
    [WIRE_JOB_STOP] = {CORE, 18, WITH_RESULT(1, wire_job)},
    [WIRE_JOB_REMOVE] = {CORE, 20, WITH_RESULT(1, wire_job)},
    [WIRE_JOB_REMOVE_ALL] = {CORE, 21, WITH_RESULT(1, wire_job)},
    [WIRE_JOB_STATS] = {CORE, 19, WITH_RESULT(1, wire_job_stats)},
    [WIRE_PID_INFO] = {CORE, 41, WITH_RESULT(1, wire_pid_info)},
    [WIRE_HEALTH_GET] = {DcgmModuleIdHealth, 1, PLAIN(1, wire_health_get)},
    [WIRE_HEALTH_SET] = {DcgmModuleIdHealth, 8, PLAIN(2, wire_health_set)},
    [WIRE_HEALTH_CHECK] = {DcgmModuleIdHealth, 9, PLAIN(5, wire_health_check)},
    [WIRE_POLICY_GET] = {DcgmModuleIdPolicy, 1, PLAIN(2, wire_policy_get)},
    [WIRE_POLICY_SET] = {DcgmModuleIdPolicy, 2, PLAIN(1, wire_policy_set)},
    [WIRE_POLICY_REGISTER] = {DcgmModuleIdPolicy, 3, PLAIN(1, wire_policy_register)},
    [WIRE_POLICY_UNREGISTER] = {DcgmModuleIdPolicy, 4, PLAIN(1, wire_policy_register)},
    [WIRE_DIAG_RUN_V11] = {DcgmModuleIdDiag, 1, PLAIN(11, wire_diag_run)},
    [WIRE_DIAG_RUN] = {DcgmModuleIdDiag, 1, PLAIN(12, wire_diag_run)},
    [WIRE_DIAG_STOP] = {DcgmModuleIdDiag, 2, PLAIN(1, wire_bare)},
    [WIRE_DIAG_HEARTBEAT] = {DcgmModuleIdDiag, 3, PLAIN(1, wire_bare)},
    [WIRE_USAGE] = {WIRE_MODULE_OWN, 16, PLAIN(1, wire_usage)},
    [WIRE_LOG_LEVEL] = {WIRE_MODULE_OWN, 17, PLAIN(1, wire_log_level)},
    [WIRE_VARIABLE] = {WIRE_MODULE_OWN, 18, PLAIN(1, wire_variable)},
    [WIRE_DETACH] = {WIRE_MODULE_OWN, 19, PLAIN(1, wire_detach)},
    [WIRE_HARDWARE] = {WIRE_MODULE_OWN, 20, PLAIN(1, wire_hardware)},
    [WIRE_MODE] = {WIRE_MODULE_OWN, 1, PLAIN(1, wire_mode)},
    [WIRE_FAKE_ENTITIES] = {WIRE_MODULE_OWN, 2, PLAIN(1, wire_fake_entities)},
    [WIRE_LISTEN] = {WIRE_MODULE_OWN, 3, PLAIN(1, wire_bare)},
    [WIRE_WATCH_ONE] = {WIRE_MODULE_OWN, 4, PLAIN(1, wire_watch_one)},
    [WIRE_UNWATCH_ONE] = {WIRE_MODULE_OWN, 5, PLAIN(1, wire_watch_one)},
    /* DCGM's engine is known to refuse a command that its core lacks, and to carry on. */
    [WIRE_SWITCH] = {CORE, WIRE_MODULE_OWN, PLAIN(1, wire_bare)},
};

struct wire_header wire_header_of(enum wire_command command)
{
    const struct wire_layout *layout = &wire_layouts[command];

    return (struct wire_header){.length = layout->size,
                                .module = layout->module,
                                .sub_command = layout->sub_command,
                                .version = layout->version};
}

int wire_command_of(const struct wire_header *header, enum wire_command *out)
{
    bool knows_module = false, knows_command = false;

    for (enum wire_command command = 0; command < WIRE_COMMAND_COUNT; command++) {
        const struct wire_layout *layout = &wire_layouts[command];
        knows_module |= layout->module == header->module;
        if (layout->module != header->module || layout->sub_command != header->sub_command)
            continue;
        knows_command = true;
        /* A command that is only a header has no layout to differ in. */
        if (layout->version == header->version || layout->size == sizeof(*header)) {
            *out = command;
            return DCGM_ST_OK;
        }
    }
    if (knows_command)
        return DCGM_ST_VER_MISMATCH;
    return !knows_module && header->module < DcgmModuleIdCount ? DCGM_ST_MODULE_NOT_LOADED
                                                               : DCGM_ST_FUNCTION_NOT_FOUND;
}
