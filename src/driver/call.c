#include "driver/call.h"

#include "base/clock.h"
#include "base/util.h"

static _Thread_local struct call_trace *current;
static _Thread_local const char *last_name = "";

void call_trace_into(struct call_trace *trace)
{
    current = trace;
}

void call_enter(const char *name)
{
    last_name = name;
    if (current == NULL)
        return;
    TEXT_COPY(current->name, name);
    current->started_ns = clock_now_ns();
    current->inside = true;
}

int call_leave(int result)
{
    if (current != NULL)
        current->inside = false;
    return result;
}

const char *call_last_name(void)
{
    return last_name;
}

void call_mark_waiting(bool waiting)
{
    if (current == NULL)
        return;
    current->started_ns = clock_now_ns(); /* first, or the wait would look like a hang */
    current->waiting = waiting;
}

void call_mark_crashed(void)
{
    if (current != NULL)
        current->crashed = true;
}
