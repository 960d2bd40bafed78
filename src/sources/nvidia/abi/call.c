#include "sources/nvidia/abi/call.h"

#include "base/util.h"

#define LONG_CALL_NS (40 * MS)
#define GIVE_WAY_NS (2 * MS)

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
    /* A lock goes to whoever is running, so a run of long calls would starve the other threads. */
    if (current->took_ns >= LONG_CALL_NS)
        clock_sleep_ns(current->returned_ns + GIVE_WAY_NS - clock_now_ns());
    TEXT_COPY(current->name, name);
    current->started_ns = clock_now_ns();
    current->inside = true;
}

void call_trace_return(struct call_trace *trace, int64_t previous_ns, int64_t now_ns)
{
    int64_t took_ns = now_ns - trace->started_ns;

    if (trace->started_ns - previous_ns >= CALL_GAP_NS)
        trace->found_free_ns = trace->started_ns;
    if (took_ns >= trace->longest_ns || now_ns > trace->longest_until_ns) {
        trace->longest_ns = took_ns;
        trace->longest_until_ns = now_ns + took_ns;
    }
    trace->took_ns = took_ns;
    trace->returned_ns = now_ns;
}

int call_leave(int result)
{
    static _Atomic int64_t last_return_ns;

    if (current == NULL)
        return result;
    if (!current->waiting) {
        int64_t now_ns = clock_now_ns();
        call_trace_return(current, atomic_exchange(&last_return_ns, now_ns), now_ns);
    }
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
