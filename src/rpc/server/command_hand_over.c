/* hand_over: how nv-hostengine gets its place back from an exporter. */
#include "engine/engine.h"
#include "rpc/server/command.h"

#include <event2/event.h>

/* One that is starting replaces only a stand-in. One that has been displaced was there first. */
void command_hand_over(struct call *call)
{
    static const struct timeval at_once;
    const struct control *control = call->session->control;
    bool is_simulated = engine_settings(call->engine)->simulated;
    bool is_displaced = call->request.hand_over.displaced;
    struct event *hand_over = is_displaced ? control->give_back : control->hand_over;

    if (hand_over == NULL && is_displaced && is_simulated && !call->request.hand_over.simulated)
        refusal_set(&call->refusal, CODE_UNAVAILABLE, "a simulated engine is not the node's");
    else if (hand_over == NULL)
        buffer_add(&call->error, "this engine does not stand in for nv-hostengine");
    else if (call->request.hand_over.simulated && !is_simulated)
        buffer_add(&call->error, "a real engine does not give way to a simulated one");
    else if (!call->request.hand_over.dry_run)
        evtimer_add(hand_over, &at_once);
}
