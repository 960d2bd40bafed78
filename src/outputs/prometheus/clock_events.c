#include "outputs/prometheus/clock_events.h"

#include <stdlib.h>
#include <string.h>

static void make_room(struct clock_history *history, int64_t since_ns)
{
    size_t old = 0;

    while (old < history->count && history->samples[old].at_ns < since_ns)
        old++;
    history->count -= old;
    if (old > 0)
        memmove(history->samples, history->samples + old,
                history->count * sizeof(*history->samples));
    if (history->count >= history->capacity / 2) {
        history->capacity = 2 * history->count + 16;
        history->samples = xrealloc(history->samples, history->capacity, sizeof(*history->samples));
    }
}

void clock_history_add(struct clock_history *history, int64_t at_ns, uint64_t reasons,
                       int64_t window_ns)
{
    if (history->count > 0 && history->samples[history->count - 1].at_ns >= at_ns)
        return;
    if (history->count == history->capacity)
        make_room(history, at_ns - window_ns);
    history->samples[history->count++] = (struct clock_sample){at_ns, reasons};
}

size_t clock_history_count(const struct clock_history *history, uint64_t reason, int64_t since_ns)
{
    size_t count = 0;

    for (size_t i = 0; i < history->count; i++)
        count += history->samples[i].at_ns >= since_ns && (history->samples[i].reasons & reason);
    return count;
}

void clock_history_clear(struct clock_history *history)
{
    free(history->samples);
    *history = (struct clock_history){0};
}
