/* hand_over: how nv-hostengine gets its place back from an exporter that stands in for it. */
#include "engine/engine.h"
#include "rpc/server/command.h"

#include <event2/event.h>

void command_hand_over(struct call *call)
{
    static const struct timeval at_once;
    struct event *hand_over = call->session->control->hand_over;

    if (hand_over == NULL)
        buffer_add(&call->error, "this engine does not stand in for nv-hostengine");
    else if (call->request.hand_over.simulated && !engine_settings(call->engine)->simulated)
        buffer_add(&call->error, "a real engine does not give way to a simulated one");
    else if (!call->request.hand_over.dry_run)
        evtimer_add(hand_over, &at_once);
}
