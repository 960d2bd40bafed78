/* health, health_clear, health_forget and health_tested. */
#include "rpc/server/command.h"

#include "outputs/status/health.h"

static bool finish_health(struct call *call, bool late)
{
    if (!late && !health_is_fresh(call->engine, call->steps.since_ns))
        return false;
    call->reply.health = describe_health(&call->reply.arena, call->engine, call->steps.since_ns);
    return true;
}

void command_health(struct call *call)
{
    call->steps.since_ns = health_refresh(call->engine, call->session->peer.rank == RANK_GUEST);
    call->finish = finish_health;
}

static bool finish_change(struct call *call, bool late)
{
    if (!finish_health(call, late))
        return false;
    call->reply.health_change.saved = health_is_saved(call->engine);
    return true;
}

/* An engine that has just started does not know yet which GPUs it has. */
static bool change_when_ready(struct call *call, bool late,
                              size_t (*change)(struct engine *, const char *, const char *,
                                               struct buffer *))
{
    const text_array *names = &call->request.names;
    size_t count = 0;
    struct peer_name by = peer_name(&call->session->peer);

    if (!late && !health_is_fresh(call->engine, 0))
        return false;
    FOR_EACH(name, *names) {
        if (!health_knows(call->engine, *name, &call->error))
            return true;
    }
    if (names->count == 0)
        count = change(call->engine, NULL, by.text, &call->error);
    for (size_t i = 0; i < names->count && call->error.length == 0; i++)
        count += change(call->engine, names->items[i], by.text, &call->error);
    call->reply.health_change.count = count;
    call->steps.since_ns = health_refresh(call->engine, false);
    call->finish = finish_change;
    return call->error.length > 0 || finish_change(call, late);
}

static bool finish_clear(struct call *call, bool late)
{
    return change_when_ready(call, late, health_clear);
}

static bool finish_forget(struct call *call, bool late)
{
    return change_when_ready(call, late, health_forget);
}

static bool finish_saving(struct call *call, bool late)
{
    return (late || health_is_saved(call->engine)) && finish_change(call, true);
}

/* It waits only for the GPUs to be known, since the one that failed may answer no more. */
static bool finish_tested(struct call *call, bool late)
{
    struct buffer unknown = {0};
    struct peer_name by = peer_name(&call->session->peer);

    FOR_EACH(outcome, call->request.outcomes)
        health_knows(call->engine, outcome->uuid, &unknown);
    bool waits = unknown.length > 0 && !late && !health_is_fresh(call->engine, 0);
    buffer_free(&unknown);
    if (waits)
        return false;
    call->reply.health_change.count = health_note_tests(call->engine, call->request.outcomes.items,
                                                        call->request.outcomes.count, by.text);
    call->finish = finish_saving;
    return finish_saving(call, late);
}

void command_health_tested(struct call *call)
{
    call->finish = finish_tested;
}

void command_health_clear(struct call *call)
{
    call->finish = finish_clear;
}

void command_health_forget(struct call *call)
{
    call->finish = finish_forget;
}
