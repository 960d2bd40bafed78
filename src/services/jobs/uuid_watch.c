#include "services/jobs/uuid_watch.h"

#include "base/clock.h"

#include <event2/event.h>
#include <string.h>

struct uuid_watch {
    struct engine *engine;
    struct uuid_watch_settings settings;
    json_t *uuids;
    struct watch *watch;
    struct event *review; /* a watch cannot be replaced from within its own callback */
    int64_t asked_ns;
    const struct field *fields[];
};

int uuid_position(const json_t *uuids, const char *uuid)
{
    for (size_t i = 0; i < json_array_size(uuids); i++) {
        const char *text = json_string_value(json_array_get(uuids, i));
        if (text != NULL && strcmp(text, uuid) == 0)
            return (int)i;
    }
    return -1;
}

struct gpu *gpu_by_uuid(const struct engine *engine, const char *uuid)
{
    FOR_EACH_GPU(gpu, engine) {
        if (uuid != NULL && strcmp(gpu->monitor.identity.uuid, uuid) == 0)
            return gpu;
    }
    return NULL;
}

static bool wants(const struct uuid_watch *watch, const struct gpu *gpu)
{
    return watch->uuids == NULL || uuid_position(watch->uuids, gpu->monitor.identity.uuid) >= 0;
}

static void on_engine_change(void *context)
{
    struct uuid_watch *watch = context;

    FOR_EACH_GPU(gpu, watch->engine) {
        if (wants(watch, gpu) != (watch_view(watch->watch, gpu) != NULL))
            event_active(watch->review, EV_TIMEOUT, 0);
    }
    if (watch->settings.on_change != NULL)
        watch->settings.on_change(watch->settings.context);
}

static struct selector select_gpus(const struct uuid_watch *watch)
{
    _Static_assert(MAX_GPUS <= 2 * SELECTOR_MAX_RANGES, "every other GPU must fit a selector");
    struct selector chosen = {0};

    FOR_EACH_GPU(gpu, watch->engine) {
        if (!wants(watch, gpu))
            continue;
        if (chosen.range_count == 0 || chosen.ranges[chosen.range_count - 1].last + 1 != gpu->id)
            chosen.ranges[chosen.range_count++].first = gpu->id;
        chosen.ranges[chosen.range_count - 1].last = gpu->id;
        chosen.kind = 'g';
    }
    return chosen;
}

void uuid_watch_refresh(struct uuid_watch *watch)
{
    struct watch *old = watch->watch;
    struct selector gpus = select_gpus(watch);

    watch->asked_ns = clock_now_ns();
    watch->watch = watch_new(watch->engine, watch->fields, watch->settings.count,
                             watch->settings.interval_ns, &gpus);
    watch_never_sample(watch->watch);
    watch_put_in_background(watch->watch, 0);
    watch_on_change(watch->watch, on_engine_change, watch);
    watch_free(old);
}

void uuid_watch_narrow(struct uuid_watch *watch, const json_t *uuids)
{
    json_decref(watch->uuids);
    watch->uuids = json_deep_copy(uuids);
    event_active(watch->review, EV_TIMEOUT, 0);
}

static void on_review(evutil_socket_t fd, short events, void *watch)
{
    (void)fd;
    (void)events;
    uuid_watch_refresh(watch);
}

struct uuid_watch *uuid_watch_new(struct event_base *loop, struct engine *engine,
                                  const struct uuid_watch_settings *settings)
{
    size_t fields_size = settings->count * sizeof(const struct field *);
    struct uuid_watch *watch = xcalloc(1, sizeof(*watch) + fields_size);

    watch->engine = engine;
    watch->settings = *settings;
    watch->uuids = json_deep_copy(settings->uuids);
    watch->review = evtimer_new(loop, on_review, watch);
    memcpy(watch->fields, settings->fields, fields_size);
    uuid_watch_refresh(watch);
    return watch;
}

void uuid_watch_free(struct uuid_watch *watch)
{
    if (watch == NULL)
        return;
    watch_free(watch->watch);
    event_free(watch->review);
    json_decref(watch->uuids);
    free(watch);
}

const struct view *uuid_watch_view(const struct uuid_watch *watch, const struct gpu *gpu)
{
    return watch_view(watch->watch, gpu);
}

bool uuid_watch_is_fresh(const struct uuid_watch *watch, enum source source)
{
    FOR_EACH_GPU(gpu, watch->engine) {
        const struct view *view = watch_view(watch->watch, gpu);
        if (view == NULL && wants(watch, gpu))
            return false;
        for (size_t i = 0; view != NULL && i < view_count(view); i++) {
            const struct cell *cell = entry_cell(view_at(view, i));
            bool old = cell_latest(cell)->status == STATUS_OK &&
                       cell_latest(cell)->at_ns < watch->asked_ns;
            if (cell_source(cell) == source && (old || cell_latest(cell)->status == STATUS_PENDING))
                return false;
        }
    }
    return true;
}
