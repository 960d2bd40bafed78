#include "compat/dcgmi/groups.h"

#include "compat/dcgmi/remote.h"

#include <inttypes.h>

int group_find(struct invocation *run, int64_t id, const struct doc_group **group)
{
    struct rpc_reply reply;
    int outcome =
        ask(run, &(struct rpc_request){.command = RPC_GROUP_LIST}, "list the groups", &reply);

    if (outcome != OUTCOME_OK)
        return outcome;
    FOR_EACH(each, reply.groups) {
        if (each->id == id) {
            *group = each;
            return OUTCOME_OK;
        }
    }
    return fail_without_group(
        run, arena_printf(&run->arena, "retrieve information about group %" PRId64, id));
}

int fieldgroup_find(struct invocation *run, int64_t id, const struct doc_field_group **fieldgroup)
{
    struct rpc_reply reply;
    int outcome =
        ask(run, &(struct rpc_request){.command = RPC_FIELDGROUP_LIST}, "list the groups", &reply);

    if (outcome != OUTCOME_OK)
        return outcome;
    FOR_EACH(each, reply.fieldgroups) {
        if (each->id == id) {
            *fieldgroup = each;
            return OUTCOME_OK;
        }
    }
    return fail_with(OUTCOME_NO_DATA, "There is no field group %" PRId64, id);
}
