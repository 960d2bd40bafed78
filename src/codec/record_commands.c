/* The keys of the commands on groups and jobs. */
#include "codec/commands.h"
#include "codec/documents.h"

#include <string.h>

static const struct schema member_names =
    SCHEMA({VALUES(struct rpc_members, names), .verbatim = true, .most = MAX_GPUS});

static json_t *encode_members(const struct member *member, const void *value)
{
    const struct rpc_members *members = value;

    (void)member;
    return members->all ? json_string("all") : member_encode(member_names.members, &members->names);
}

static bool decode_members(const struct member *member, const json_t *json, void *value,
                           struct decoder *decoder)
{
    struct rpc_members *members = value;

    (void)member;
    members->all = json_is_string(json) && strcmp(json_string_value(json), "all") == 0;
    return members->all || member_decode(member_names.members, json, &members->names, decoder);
}

static const struct value_type type_members = {
    encode_members, decode_members, "\"all\" or an array of GPUs", NULL, true, true};

/* clang-format off */
#define GROUP_ID(its_key) {VALUE(REQUEST, group.id), .key = (its_key), .max = INT64_MAX}
#define GROUP_NAME {VALUE(REQUEST, group.name), .verbatim = true}
#define MEMBERS {CUSTOM(REQUEST, group.gpus, &type_members), .omit = true}, \
    {OBJECTS(REQUEST, group.entities, entity_ref_schema), .omit = true, .most = RPC_MAX_ENTITIES}
#define INTERVAL(most_ms) {VALUE(REQUEST, group.interval_ms), .omit = true, .min = 100, .max = (most_ms)}
#define JOB_ID {VALUE(REQUEST, job.id), .verbatim = true}

const struct schema group_create_request = SCHEMA(GROUP_NAME, MEMBERS);
const struct schema group_id_request = SCHEMA(GROUP_ID("id"));
const struct schema group_members_request = SCHEMA(GROUP_ID("id"), MEMBERS);
const struct schema fieldgroup_create_request = SCHEMA(GROUP_NAME, {VALUES(REQUEST, group.fields)});
const struct schema health_set_request = SCHEMA(
    GROUP_ID("group"), {VALUE(REQUEST, group.mask), .max = UINT32_MAX}, INTERVAL(86400000));
const struct schema job_configure_request = SCHEMA(GROUP_ID("group"), INTERVAL(3600000));
const struct schema job_start_request = SCHEMA(JOB_ID, GROUP_ID("group"));
const struct schema job_request = SCHEMA(
    JOB_ID, {VALUE(REQUEST, job.owner), .omit = true, .min = -1, .max = UINT32_MAX});
const struct schema job_find_request = SCHEMA({VALUE(REQUEST, job.pid), .min = 1, .max = UINT32_MAX});

const struct schema new_id_reply = SCHEMA({VALUE(REPLY, id)});
const struct schema group_list_reply = SCHEMA({OBJECTS(REPLY, groups, group_schema)});
const struct schema fieldgroup_list_reply = SCHEMA({OBJECTS(REPLY, fieldgroups, field_group_schema)});
const struct schema job_report_reply = SCHEMA({POINTER(REPLY, report, job_schema), .required = true});
const struct schema job_find_reply = SCHEMA(
    {VALUE(REPLY, job.owner), .omit = true},
    {VALUE(REPLY, job.id), .verbatim = true});
/* clang-format on */
