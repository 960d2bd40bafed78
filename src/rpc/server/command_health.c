/* health, health_clear and health_forget. */
#include "rpc/server/command.h"

#include "outputs/status/health.h"

#include <stdio.h>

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
    const struct peer *peer = &call->session->peer;
    size_t count = 0;
    char by[64];

    if (!late && !health_is_fresh(call->engine, 0))
        return false;
    snprintf(by, sizeof(by), "uid %u, pid %d", peer->uid, peer->pid);
    FOR_EACH(name, *names) {
        if (!health_knows(call->engine, *name, &call->error))
            return true;
    }
    if (names->count == 0)
        count = change(call->engine, NULL, by, &call->error);
    for (size_t i = 0; i < names->count && call->error.length == 0; i++)
        count += change(call->engine, names->items[i], by, &call->error);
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

void command_health_clear(struct call *call)
{
    call->finish = finish_clear;
}

void command_health_forget(struct call *call)
{
    call->finish = finish_forget;
}
