/* Each command's name, and the keys of its request and its reply. */
#pragma once

#include "codec/schema.h"
#include "model/documents/protocol.h"

struct command_format {
    const char *name;
    const struct schema *request, *reply;
};

extern const struct command_format command_formats[RPC_COMMAND_COUNT];

/* The rest is for the tables. */

#define REQUEST struct rpc_request
#define REPLY struct rpc_reply

extern const struct schema group_create_request, group_id_request, group_members_request,
    fieldgroup_create_request, health_set_request, job_configure_request, job_start_request,
    job_request, job_find_request;
extern const struct schema new_id_reply, group_list_reply, fieldgroup_list_reply, job_report_reply,
    job_find_reply;
extern const struct schema policy_set_request, policy_get_request, policy_reply;
