/* A watch whose client, rather than the clock, says when an interval ends. */
#include "base/clock.h"
#include "engine/internal.h"

void watch_pace(struct watch *watch, bool ends_interval)
{
    int64_t now_ns = clock_now_ns();

    FOR_EACH_MONITORED(gpu, watch->engine) {
        struct view *view = watch->views[gpu->slot];
        if (view == NULL)
            continue;
        if (ends_interval) {
            view_end_intervals_at(view, now_ns);
            view_tick(gpu->monitor.store, view, now_ns);
        }
        view_end_intervals_at(view, now_ns + view->interval_ns * 3 / 2);
        gpu_touch(gpu);
    }
}

void watch_note_delivery(struct watch *watch)
{
    FOR_EACH_MONITORED(gpu, watch->engine) {
        if (watch->views[gpu->slot] != NULL)
            view_note_delivery(watch->views[gpu->slot]);
    }
}

static bool is_on_its_way(const struct gpu *gpu, const struct view_entry *entry,
                          enum awaited_windows windows)
{
    enum source source = entry->cell->source;
    enum status status = entry->reading.status;

    if (!entry->awaiting || source == SOURCE_COUNT ||
        (status != STATUS_OK && status != STATUS_PENDING))
        return false;
    if (!source_rows[source].is_profiling || windows == WINDOWS_ALL)
        return true;
    return status == STATUS_PENDING &&
           (windows == WINDOWS_FIRST || !gpu->monitor.lanes[source].has_opened);
}

bool watch_is_awaiting(const struct watch *watch, enum awaited_windows windows)
{
    FOR_EACH_MONITORED(gpu, watch->engine) {
        const struct view *view = watch->views[gpu->slot];
        /* A GPU's health follows its readings by one turn of the loop. */
        if (view != NULL && gpu->wake_ns == 0)
            return true;
        for (size_t i = 0; view != NULL && i < view->count; i++) {
            if (is_on_its_way(gpu, &view->entries[i], windows))
                return true;
        }
    }
    return false;
}
