/* The handlers of the commands, by their file in `commands`. */
#pragma once

#include "compat/wire/call.h"

/* session.c */
wire_handler wire_handle_login, wire_handle_version, wire_handle_engine_health,
    wire_handle_module_status, wire_handle_mode, wire_handle_listen;

/* upkeep.c */
wire_handler wire_handle_usage, wire_handle_log_level, wire_handle_variable, wire_handle_detach;
wire_handler wire_handle_hardware;

/* discovery.c */
wire_handler wire_handle_devices, wire_handle_gpu_status, wire_handle_architecture,
    wire_handle_entities, wire_handle_hierarchy;

/* profiling.c */
wire_handler wire_handle_metric_groups, wire_handle_pause;
int wire_await_holds(struct wire_call *call, bool late); /* until the driver has let go */

/* groups.c */
wire_handler wire_handle_group_create, wire_handle_group_destroy, wire_handle_group_member,
    wire_handle_group_info, wire_handle_group_ids;

/* field_groups.c */
wire_handler wire_handle_field_group_create, wire_handle_field_group_destroy,
    wire_handle_field_group_info, wire_handle_field_groups;

/* watch.c */
wire_handler wire_handle_watch, wire_handle_watch_one, wire_handle_update;

/* values.c */
wire_handler wire_handle_latest, wire_handle_history;

/* inject.c */
wire_handler wire_handle_inject, wire_handle_fake_entities;

/* health.c */
wire_handler wire_handle_health_get, wire_handle_health_set, wire_handle_health_check;

/* policy.c */
struct wire_sample;
wire_handler wire_handle_policy_get, wire_handle_policy_set, wire_handle_policy_register,
    wire_handle_policy_unregister;
void wire_policies_take_injected(struct wire_client *client, struct entity_ref gpu,
                                 unsigned field_id, const struct wire_sample *sample);
void wire_policies_free(struct wire_policies *state); /* accepts NULL */

/* jobs.c */
wire_handler wire_handle_watch_predefined, wire_handle_job_start, wire_handle_job_stop,
    wire_handle_job_remove, wire_handle_job_remove_all, wire_handle_job_stats, wire_handle_pid_info;
void wire_processes_end(struct wire_client *client);

/* topology.c */
wire_handler wire_handle_topology, wire_handle_affinity, wire_handle_links, wire_handle_peer_links;

/* diag.c */
struct wire_diag;
wire_handler wire_handle_diag_run, wire_handle_diag_stop, wire_handle_diag_heartbeat;
void wire_diag_free(struct wire_diag *diag); /* accepts NULL */
