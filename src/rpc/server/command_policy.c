/* policy_set and policy_get. */
#include "rpc/server/record_call.h"

#include "base/clock.h"

#define FIRST_READING_WAIT_NS (2 * SECOND)

/* NULL for the group of all GPUs. The caller clears *members. */
static const struct members *choose(struct call *call, struct members *members)
{
    struct group *group = call_group(call);

    *members = group != NULL ? group_members(group) : (struct members){0};
    return call->request.group.id == GROUP_ALL_GPUS ? NULL : members;
}

void command_policy_get(struct call *call)
{
    const struct policies *policies = records_of(call)->policies;
    struct rpc_reply *reply = &call->reply;
    struct members members;

    reply->policies = policies_describe(policies, choose(call, &members), &reply->arena);
    reply->notices =
        policies_notices(policies, call->request.policy.after, &reply->policies, &reply->arena);
    members_clear(&members);
}

/* Any error that comes after the answer must count as growth. */
static bool answer_once_begun(struct call *call, bool late)
{
    if (!policies_have_begun(records_of(call)->policies) && !late &&
        clock_now_ns() - call->steps.since_ns < FIRST_READING_WAIT_NS)
        return false;
    command_policy_get(call);
    return true;
}

void command_policy_set(struct call *call)
{
    struct members members;
    const struct members *chosen = choose(call, &members);

    if (call->refusal.code == CODE_NONE &&
        policies_set(records_of(call)->policies, chosen, &call->request.policy.terms,
                     &call->refusal))
        call->steps.wait = answer_once_begun;
    members_clear(&members);
}
