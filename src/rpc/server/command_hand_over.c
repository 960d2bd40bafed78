/* hand_over: how nv-hostengine gets its place back from an exporter that stands in for it. */
#include "engine/engine.h"
#include "rpc/server/command.h"

#include <event2/event.h>

static bool read_flag(struct call *call, const char *key)
{
    const json_t *value = json_object_get(call->request, key);

    if (value != NULL && !json_is_boolean(value) && call->error.length == 0)
        buffer_printf(&call->error, "\"%s\" must be true or false", key);
    return json_is_true(value);
}

void command_hand_over(struct call *call)
{
    static const struct timeval at_once;
    struct event *hand_over = call->session->control->hand_over;
    bool simulated = read_flag(call, "simulated"), dry_run = read_flag(call, "dry_run");

    if (call->error.length > 0)
        return;
    if (hand_over == NULL)
        buffer_add(&call->error, "this engine does not stand in for nv-hostengine");
    else if (simulated && !engine_settings(call->engine)->simulated)
        buffer_add(&call->error, "a real engine does not give way to a simulated one");
    else if (!dry_run)
        evtimer_add(hand_over, &at_once);
}
