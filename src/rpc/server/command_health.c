/* health, health_clear and health_forget. */
#include "rpc/server/command.h"

#include "codec/json_text.h"
#include "outputs/status/health_json.h"

#include <stdio.h>

enum {
    MAX_NAMES = 256
};

static bool finish_health(struct call *call, bool late)
{
    if (!late && !health_is_fresh(call->engine, call->steps.since_ns))
        return false;
    json_object_set_new(call->reply, "health",
                        health_document_json(call->engine, call->steps.since_ns));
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
    json_object_set_new(call->reply, "saved", json_boolean(health_is_saved(call->engine)));
    return true;
}

/* An engine that has just started does not know yet which GPUs it has. */
static bool change_when_ready(struct call *call, bool late,
                              size_t (*change)(struct engine *, const char *, const char *,
                                               struct buffer *))
{
    const json_t *names = json_object_get(call->request, "names");
    const struct peer *peer = &call->session->peer;
    size_t count = 0;
    char by[64];

    if (!late && !health_is_fresh(call->engine, 0))
        return false;
    snprintf(by, sizeof(by), "uid %u, pid %d", peer->uid, peer->pid);
    for (size_t i = 0; i < json_array_size(names); i++) {
        if (!health_knows(call->engine, json_string_value(json_array_get(names, i)), &call->error))
            return true;
    }
    if (names == NULL)
        count = change(call->engine, NULL, by, &call->error);
    for (size_t i = 0; i < json_array_size(names) && call->error.length == 0; i++)
        count +=
            change(call->engine, json_string_value(json_array_get(names, i)), by, &call->error);
    json_object_set_new(call->reply, "count", json_integer((json_int_t)count));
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

static bool check_names(struct call *call)
{
    const json_t *names = json_object_get(call->request, "names");
    size_t count = json_array_size(names), texts = 0;

    for (size_t i = 0; i < count; i++)
        texts += json_is_string(json_array_get(names, i));
    if (names == NULL || (count > 0 && count <= MAX_NAMES && texts == count))
        return true;
    buffer_printf(&call->error, "\"names\" must be an array of 1 to %d strings", MAX_NAMES);
    return false;
}

void command_health_clear(struct call *call)
{
    if (check_names(call))
        call->finish = finish_clear;
}

void command_health_forget(struct call *call)
{
    if (check_names(call))
        call->finish = finish_forget;
}
