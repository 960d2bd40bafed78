#include "control/subscription.h"

#include "sampler/recipes.h"
#include "status/status.h"

#include <event2/event.h>

struct subscription {
    const struct control *control;
    struct watch *watch;
    struct event *review; /* for a guest */
    int64_t interval_ns;
    size_t count;
    struct item {
        const struct field *field;
        bool borrowed;
    } items[];
};

static bool gpu_might_sample(const struct monitor *monitor, const struct field *field)
{
    const struct cell *cell = store_find(&monitor->store, field->id);
    unsigned families = families_of_architecture(monitor->identity.architecture);

    if (!monitor_is_identified(monitor) || field->gpm_id == 0)
        return true;
    if (recipe_next(field->id, families, NULL) == NULL)
        return false;
    return !monitor->lanes[SOURCE_GPM].has_opened || (cell != NULL && cell->source == SOURCE_PM);
}

static bool might_sample(const struct engine *engine, const struct field *field)
{
    if (!field_is_profiling(field) || !engine_settings(engine)->monitor.use_pm)
        return false;
    FOR_EACH_GPU(gpu, engine) {
        if (gpu_might_sample(&gpu->monitor, field))
            return true;
    }
    return engine_next_gpu(engine, NULL) == NULL;
}

/* Returns whether anything changed. */
static bool choose_borrowed(struct subscription *subscription)
{
    bool changed = false;

    for (size_t i = 0; i < subscription->count; i++) {
        struct item *item = &subscription->items[i];
        bool borrowed = might_sample(subscription->control->engine, item->field);
        changed = changed || borrowed != item->borrowed;
        item->borrowed = borrowed;
    }
    return changed;
}

/* A watch cannot be replaced from within its own callback. */
static void on_engine_change(void *review)
{
    event_active(review, EV_TIMEOUT, 0);
}

static void replace_watch(struct subscription *subscription)
{
    static const struct selector every_gpu = {.kind = 'g'};
    const struct field **fields = xcalloc(subscription->count + 1, sizeof(const struct field *));
    struct watch *old = subscription->watch;
    size_t count = 0;

    for (size_t i = 0; i < subscription->count; i++) {
        if (!subscription->items[i].borrowed)
            fields[count++] = subscription->items[i].field;
    }
    subscription->watch = watch_new(subscription->control->engine, fields, count,
                                    subscription->interval_ns, &every_gpu);
    if (subscription->review != NULL)
        watch_on_change(subscription->watch, on_engine_change, subscription->review);
    watch_free(old);
    free(fields);
}

static void on_review(evutil_socket_t fd, short events, void *subscription)
{
    (void)fd;
    (void)events;
    if (choose_borrowed(subscription))
        replace_watch(subscription);
}

struct subscription *subscription_new(const struct control *control,
                                      const struct field *const *fields, size_t count,
                                      int64_t interval_ns, bool guest)
{
    struct subscription *subscription =
        xcalloc(1, sizeof(*subscription) + count * sizeof(struct item));

    subscription->control = control;
    subscription->interval_ns = interval_ns;
    subscription->count = count;
    for (size_t i = 0; i < count; i++)
        subscription->items[i].field = fields[i];
    if (guest) {
        subscription->review = evtimer_new(control->loop, on_review, subscription);
        choose_borrowed(subscription);
    }
    replace_watch(subscription);
    return subscription;
}

void subscription_free(struct subscription *subscription)
{
    if (subscription == NULL)
        return;
    watch_free(subscription->watch);
    if (subscription->review != NULL)
        event_free(subscription->review);
    free(subscription);
}

static struct reading borrow(const struct watch *shown, const struct gpu *gpu,
                             const struct field *field)
{
    static const struct reason refused = {
        STATUS_NO_PERMISSION, LAYER_ENGINE, 0,
        "the field is not configured, and an unprivileged client may not start counter sampling"};
    const struct view *view = shown != NULL ? watch_view(shown, gpu) : NULL;

    for (size_t i = 0; view != NULL && i < view->count; i++) {
        if (view->entries[i].cell->field == field)
            return gpu_read(gpu, &view->entries[i]);
    }
    return (struct reading){.status = refused.status, .why = &refused};
}

json_t *subscription_status(const struct subscription *subscription)
{
    const struct control *control = subscription->control;
    json_t *status = status_json(control->engine, subscription->watch);
    const json_t *gpus = json_object_get(status, "gpus");
    size_t position = 0;

    FOR_EACH_GPU(gpu, control->engine) {
        json_t *fields = json_object_get(json_array_get(gpus, position++), "fields");
        for (size_t i = 0; i < subscription->count; i++) {
            const struct item *item = &subscription->items[i];
            if (!item->borrowed)
                continue;
            struct reading reading = borrow(control->shown, gpu, item->field);
            json_array_insert_new(fields, i, status_field_json(gpu, item->field, &reading));
        }
    }
    return status;
}
