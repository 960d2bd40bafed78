/* The handlers of the commands, by their file in `commands`. */
#pragma once

#include "compat/wire/call.h"

/* session.c */
wire_handler wire_handle_login, wire_handle_version, wire_handle_engine_health,
    wire_handle_module_status, wire_handle_mode, wire_handle_listen;

/* discovery.c */
wire_handler wire_handle_devices, wire_handle_gpu_status, wire_handle_architecture,
    wire_handle_entities, wire_handle_hierarchy;

/* profiling.c */
wire_handler wire_handle_metric_groups, wire_handle_pause;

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
