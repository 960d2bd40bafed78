/* Who may give which command, and what the handlers share. */
#include "compat/wire/internal.h"

#include "base/clock.h"
#include "compat/wire/groups.h"
#include "compat/wire/handlers.h"
#include "compat/wire/injection.h"
#include "compat/wire/watches.h"
#include "rpc/server/record_call.h"

/* DCGM's clients wait for a minute, and take the first list of GPUs for the whole truth. */
#define START_WAIT_NS (30 * SECOND)
#define LONGEST_INTERVAL_NS (86400 * SECOND)

enum wire_audience {
    FOR_ANYONE, /* its handler checks whose things it touches */
    FOR_OPERATORS,
    FOR_INJECTORS,
    AT_ONCE, /* for anyone, even before the engine knows its GPUs */
};

static const struct wire_row {
    wire_handler *handle;
    enum wire_audience audience;
} rows[WIRE_COMMAND_COUNT] = {
    [WIRE_LOGIN] = {wire_handle_login, AT_ONCE},
    [WIRE_VERSION] = {wire_handle_version, AT_ONCE},
    [WIRE_ENGINE_HEALTH] = {wire_handle_engine_health, AT_ONCE},
    [WIRE_MODULE_STATUS] = {wire_handle_module_status, FOR_ANYONE},
    [WIRE_MODE] = {wire_handle_mode, AT_ONCE},
    [WIRE_SWITCH] = {wire_handle_switch, AT_ONCE},
    [WIRE_LISTEN] = {wire_handle_listen, FOR_OPERATORS},
    [WIRE_USAGE] = {wire_handle_usage, FOR_ANYONE},
    [WIRE_HARDWARE] = {wire_handle_hardware, FOR_ANYONE},
    [WIRE_VARIABLE] = {wire_handle_variable, FOR_ANYONE},
    [WIRE_LOG_LEVEL] = {wire_handle_log_level, FOR_OPERATORS},
    [WIRE_DETACH] = {wire_handle_detach, FOR_OPERATORS},
    [WIRE_DEVICES] = {wire_handle_devices, FOR_ANYONE},
    [WIRE_GPU_STATUS] = {wire_handle_gpu_status, FOR_ANYONE},
    [WIRE_ARCHITECTURE] = {wire_handle_architecture, FOR_ANYONE},
    [WIRE_ENTITIES] = {wire_handle_entities, FOR_ANYONE},
    [WIRE_HIERARCHY] = {wire_handle_hierarchy, FOR_ANYONE},
    [WIRE_METRIC_GROUPS] = {wire_handle_metric_groups, FOR_ANYONE},
    [WIRE_PAUSE] = {wire_handle_pause, FOR_OPERATORS},
    [WIRE_GROUP_CREATE] = {wire_handle_group_create, FOR_ANYONE},
    [WIRE_GROUP_DESTROY] = {wire_handle_group_destroy, FOR_ANYONE},
    [WIRE_GROUP_ADD] = {wire_handle_group_member, FOR_ANYONE},
    [WIRE_GROUP_REMOVE] = {wire_handle_group_member, FOR_ANYONE},
    [WIRE_GROUP_INFO] = {wire_handle_group_info, FOR_ANYONE},
    [WIRE_GROUP_IDS] = {wire_handle_group_ids, FOR_ANYONE},
    [WIRE_FIELD_GROUP_CREATE] = {wire_handle_field_group_create, FOR_ANYONE},
    [WIRE_FIELD_GROUP_DESTROY] = {wire_handle_field_group_destroy, FOR_ANYONE},
    [WIRE_FIELD_GROUP_INFO] = {wire_handle_field_group_info, FOR_ANYONE},
    [WIRE_FIELD_GROUPS] = {wire_handle_field_groups, FOR_ANYONE},
    [WIRE_WATCH] = {wire_handle_watch, FOR_ANYONE},
    [WIRE_UNWATCH] = {wire_handle_watch, FOR_ANYONE},
    [WIRE_WATCH_ONE] = {wire_handle_watch_one, FOR_ANYONE},
    [WIRE_UNWATCH_ONE] = {wire_handle_watch_one, FOR_ANYONE},
    [WIRE_UPDATE] = {wire_handle_update, FOR_ANYONE},
    [WIRE_LATEST_V2] = {wire_handle_latest, FOR_ANYONE},
    [WIRE_LATEST_V3] = {wire_handle_latest, FOR_ANYONE},
    [WIRE_LATEST] = {wire_handle_latest, FOR_ANYONE},
    [WIRE_HISTORY] = {wire_handle_history, FOR_ANYONE},
    [WIRE_TOPOLOGY_V1] = {wire_handle_topology, FOR_ANYONE},
    [WIRE_TOPOLOGY] = {wire_handle_topology, FOR_ANYONE},
    [WIRE_AFFINITY] = {wire_handle_affinity, FOR_ANYONE},
    [WIRE_LINKS_V3] = {wire_handle_links, FOR_ANYONE},
    [WIRE_LINKS] = {wire_handle_links, FOR_ANYONE},
    [WIRE_PEER_LINKS] = {wire_handle_peer_links, FOR_ANYONE},
    [WIRE_WATCH_PREDEFINED] = {wire_handle_watch_predefined, FOR_ANYONE},
    [WIRE_JOB_START] = {wire_handle_job_start, FOR_ANYONE},
    [WIRE_JOB_STOP] = {wire_handle_job_stop, FOR_ANYONE},
    [WIRE_JOB_REMOVE] = {wire_handle_job_remove, FOR_ANYONE},
    [WIRE_JOB_REMOVE_ALL] = {wire_handle_job_remove_all, FOR_ANYONE},
    [WIRE_JOB_STATS] = {wire_handle_job_stats, FOR_ANYONE},
    [WIRE_PID_INFO] = {wire_handle_pid_info, FOR_ANYONE},
    [WIRE_HEALTH_GET] = {wire_handle_health_get, FOR_ANYONE},
    [WIRE_HEALTH_SET] = {wire_handle_health_set, FOR_ANYONE},
    [WIRE_HEALTH_CHECK] = {wire_handle_health_check, FOR_ANYONE},
    [WIRE_POLICY_GET] = {wire_handle_policy_get, FOR_ANYONE},
    [WIRE_POLICY_SET] = {wire_handle_policy_set, FOR_ANYONE},
    [WIRE_POLICY_REGISTER] = {wire_handle_policy_register, FOR_ANYONE},
    [WIRE_POLICY_UNREGISTER] = {wire_handle_policy_unregister, FOR_ANYONE},
    [WIRE_DIAG_RUN_V11] = {wire_handle_diag_run, FOR_OPERATORS},
    [WIRE_DIAG_RUN] = {wire_handle_diag_run, FOR_OPERATORS},
    [WIRE_DIAG_STOP] = {wire_handle_diag_stop, FOR_OPERATORS},
    [WIRE_DIAG_HEARTBEAT] = {wire_handle_diag_heartbeat, FOR_OPERATORS},
    [WIRE_INJECT] = {wire_handle_inject, FOR_INJECTORS},
    [WIRE_FAKE_ENTITIES] = {wire_handle_fake_entities, FOR_INJECTORS},
};

static int run_once_started(struct wire_call *call, bool late)
{
    struct wire_server *server = call->client->server;

    if (!server->has_started && !late && control_is_starting(server->control))
        return DCGM_ST_PENDING;
    server->has_started = true;
    return rows[call->command].handle(call);
}

int wire_dispatch(struct wire_call *call)
{
    const struct wire_row *row = &rows[call->command];

    if (row->handle == NULL)
        return DCGM_ST_NOT_SUPPORTED;
    if ((row->audience == FOR_OPERATORS && !wire_is_operator(call->client)) ||
        (row->audience == FOR_INJECTORS && !call->client->may_inject))
        return DCGM_ST_NO_PERMISSION;
    if (row->audience == AT_ONCE || call->client->server->has_started)
        return row->handle(call);
    return wire_wait(call, run_once_started, START_WAIT_NS);
}

void wire_client_end(struct wire_client *client)
{
    wire_watches_leave(client);
    wire_processes_end(client);
    wire_policies_free(client->policies);
    free(client->health);
    text_map_free(&client->started_jobs);
    wire_belongings_end(client);
    wire_injections_free(client->injections);
    wire_listener_free(client->listener);
    holds_end_lease(client->control->holds, client);
}

int wire_status_of(const struct refusal *why)
{
    static const int statuses[CODE_COUNT] = {[CODE_NONE] = DCGM_ST_OK,
                                             [CODE_NOT_FOUND] = DCGM_ST_NO_DATA,
                                             [CODE_DUPLICATE] = DCGM_ST_DUPLICATE_KEY,
                                             [CODE_LIMIT] = DCGM_ST_MAX_LIMIT,
                                             [CODE_DENIED] = DCGM_ST_NO_PERMISSION,
                                             [CODE_INVALID] = DCGM_ST_BADPARAM,
                                             [CODE_UNAVAILABLE] = DCGM_ST_GENERIC_ERROR};

    return statuses[why->code];
}

int64_t wire_time_us(int64_t monotonic_ns)
{
    int64_t age_ns = clock_now_ns() - monotonic_ns;

    return (clock_wall_ns() - age_ns) / 1000;
}

bool wire_entity_of(uint32_t entity_group, uint32_t id, struct entity_ref *out)
{
    out->id = id;
    return id <= INT32_MAX && entity_kind_by_dcgm_group(entity_group, &out->kind);
}

int64_t wire_interval_ns(const struct wire_client *client, int64_t interval_us)
{
    int64_t shortest_ns = wire_is_operator(client)            ? 10 * MS
                          : client->origin == WIRE_FROM_GUEST ? SECOND
                                                              : 100 * MS;

    return max_i64(min_i64(max_i64(interval_us, 0), LONGEST_INTERVAL_NS / 1000) * 1000,
                   shortest_ns);
}
