#include "rpc/server/subscription.h"

#include "base/clock.h"
#include "outputs/status/reason.h"
#include "outputs/status/status.h"
#include "rpc/server/publisher.h"
#include "sources/nvidia/sampler/recipes.h"

#include <event2/event.h>
#include <string.h>

#define ROUND_PATIENCE_NS (3 * SECOND)

struct subscription {
    const struct control *control;
    struct selector gpus;
    struct watch *watch;
    struct selector unsampled;     /* the GPUs that would sample none of the borrowed fields */
    struct watch *unsampled_watch; /* of those fields on those GPUs; or NULL */
    struct event *review;          /* for a guest */
    int64_t interval_ns;
    int64_t round_ns, windows_until_ns; /* 0 before the first round, and the second */
    uint64_t rounds;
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
    return !monitor->lanes[SOURCE_GPM].has_opened ||
           (cell != NULL && cell_source(cell) == SOURCE_PM);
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

static bool is_unsampled(const struct subscription *subscription, const struct gpu *gpu)
{
    for (size_t i = 0; i < subscription->count; i++) {
        const struct item *item = &subscription->items[i];
        if (item->borrowed && gpu_might_sample(&gpu->monitor, item->field))
            return false;
    }
    return selector_has_gpu(&subscription->gpus, gpu->id);
}

/* Returns whether anything changed. */
static bool choose_unsampled(struct subscription *subscription)
{
    _Static_assert(MAX_GPUS <= 2 * SELECTOR_MAX_RANGES, "every other GPU must fit a selector");
    struct selector chosen = {.kind = 'g'}, *old = &subscription->unsampled;

    FOR_EACH_GPU(gpu, subscription->control->engine) {
        if (is_unsampled(subscription, gpu))
            selector_append(&chosen, gpu->id);
    }
    bool changed = chosen.range_count != old->range_count ||
                   memcmp(chosen.ranges, old->ranges, sizeof(chosen.ranges)) != 0;
    *old = chosen;
    return changed;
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
    return choose_unsampled(subscription) || changed;
}

/* A watch cannot be replaced from within its own callback. */
static void on_engine_change(void *review)
{
    event_active(review, EV_TIMEOUT, 0);
}

static struct watch *watch_items(const struct subscription *subscription, bool borrowed,
                                 const struct selector *gpus)
{
    const struct field **fields = xcalloc(subscription->count + 1, sizeof(const struct field *));
    size_t count = 0;
    bool guest = subscription->review != NULL;

    for (size_t i = 0; i < subscription->count; i++) {
        if (subscription->items[i].borrowed == borrowed)
            fields[count++] = subscription->items[i].field;
    }
    struct watch *watch = (guest ? watch_new_for_guest : watch_new)(
        subscription->control->engine, fields, count, subscription->interval_ns, gpus);
    if (guest) /* a field can fall back to sampling before the review */
        watch_never_sample(watch);
    free(fields);
    return watch;
}

static void replace_watch(struct subscription *subscription)
{
    struct watch *old = subscription->watch, *old_unsampled = subscription->unsampled_watch;

    subscription->watch = watch_items(subscription, false, &subscription->gpus);
    subscription->unsampled_watch = subscription->unsampled.range_count > 0
                                        ? watch_items(subscription, true, &subscription->unsampled)
                                        : NULL;
    if (subscription->review != NULL)
        watch_on_change(subscription->watch, on_engine_change, subscription->review);
    watch_free(old);
    watch_free(old_unsampled);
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
                                      int64_t interval_ns, bool guest, const struct selector *gpus)
{
    struct subscription *subscription =
        xcalloc(1, sizeof(*subscription) + count * sizeof(struct item));

    subscription->control = control;
    subscription->gpus = gpus != NULL ? *gpus : (struct selector){.kind = 'g'};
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
    watch_free(subscription->unsampled_watch);
    if (subscription->review != NULL)
        event_free(subscription->review);
    free(subscription);
}

static const struct view_entry *find_entry(const struct watch *watch, const struct gpu *gpu,
                                           const struct field *field)
{
    const struct view *view = watch != NULL ? watch_view(watch, gpu) : NULL;

    return view != NULL ? view_find(view, field->id) : NULL;
}

static struct reading borrow(const struct subscription *subscription, const struct gpu *gpu,
                             const struct field *field)
{
    static const struct reason refused = FIXED_REASON(
        STATUS_NO_PERMISSION, LAYER_ENGINE,
        "the field is not configured, and an unprivileged client may not start counter sampling");
    const struct view_entry *entry = find_entry(subscription->unsampled_watch, gpu, field);

    if (entry == NULL)
        entry = find_entry(control_configured_watch(subscription->control), gpu, field);
    if (entry == NULL)
        return (struct reading){.status = refused.status, .why = &refused};
    /* A session is decoded at least once a second, however long the configured interval is. */
    if (entry_reading(entry)->status == STATUS_OK &&
        subscription->interval_ns < entry_interval_ns(entry))
        return cell_mean_or_rate(entry_cell(entry),
                                 cell_latest(entry_cell(entry))->at_ns - subscription->interval_ns);
    return gpu_read(gpu, entry);
}

int64_t subscription_interval_ns(const struct subscription *subscription)
{
    return subscription->interval_ns;
}

size_t subscription_field_count(const struct subscription *subscription)
{
    return subscription->count;
}

static struct doc_field read_item(const struct subscription *subscription, const struct item *item,
                                  const struct gpu *gpu, struct arena *arena)
{
    if (gpu->parent != NULL && !field_is_per_instance(item->field))
        gpu = gpu->parent;
    struct reading reading = item->borrowed
                                 ? borrow(subscription, gpu, item->field)
                                 : gpu_read(gpu, find_entry(subscription->watch, gpu, item->field));
    return describe_field(arena, gpu, item->field, &reading);
}

struct doc_status *subscription_status(const struct subscription *subscription, struct arena *arena)
{
    struct doc_status *status =
        describe_status(arena, subscription->control->engine, subscription->watch);
    char name[FIELD_NAME_SIZE];

    FOR_EACH(shown, status->gpus) {
        const struct gpu *gpu = engine_gpu(subscription->control->engine, doc_gpu_id(shown));
        for (size_t i = 0; i < subscription->count; i++) {
            const struct item *item = &subscription->items[i];
            if (!item->borrowed || watch_view(subscription->watch, gpu) == NULL)
                continue;
            struct doc_field *field = ARRAY_ADD(arena, &shown->fields);
            for (; field > shown->fields.items + i; field--)
                field[0] = field[-1];
            *field = read_item(subscription, item, gpu, arena);
            field_familiar_name(item->field, name);
            field->name = arena_text(arena, name);
        }
    }
    return status;
}

struct doc_readings *subscription_readings(const struct subscription *subscription,
                                           const struct entity_ref *entities, size_t count,
                                           struct arena *arena)
{
    struct doc_readings *readings = arena_alloc(arena, 1, sizeof(*readings));

    readings->time = doc_seconds(clock_wall_ns());
    for (size_t at = 0; at < count; at++) {
        struct doc_entity_readings *out = ARRAY_ADD(arena, &readings->entities);
        const struct gpu *gpu = entities[at].kind == ENTITY_GPU && entities[at].id < MAX_GPUS
                                    ? engine_gpu(subscription->control->engine, entities[at].id)
                                    : NULL;
        out->entity = entities[at];
        if (gpu == NULL || watch_view(subscription->watch, gpu) == NULL)
            continue;
        for (size_t i = 0; i < subscription->count; i++) {
            if (subscription->items[i].field != &processes_field)
                *ARRAY_ADD(arena, &out->fields) =
                    read_item(subscription, &subscription->items[i], gpu, arena);
        }
    }
    return readings;
}

void subscription_start_round(struct subscription *subscription)
{
    int64_t now_ns = clock_now_ns(), interval_ns = subscription->interval_ns;
    bool is_first = subscription->rounds == 0;

    if (!is_first && now_ns - subscription->round_ns < interval_ns / 2)
        return;
    subscription->rounds++;
    subscription->round_ns = now_ns;
    subscription->windows_until_ns = is_first ? 0 : now_ns + interval_ns * 3 / 4;
    watch_pace(subscription->watch, !is_first);
    if (subscription->unsampled_watch != NULL)
        watch_pace(subscription->unsampled_watch, !is_first);
}

bool subscription_round_is_over(const struct subscription *subscription)
{
    const struct watch *unsampled = subscription->unsampled_watch;
    int64_t now_ns = clock_now_ns();
    /* Scripts take dmon's second row, however short its delay and however slow a first window. */
    enum awaited_windows windows = now_ns < subscription->windows_until_ns ? WINDOWS_ALL
                                   : subscription->rounds == 2             ? WINDOWS_FIRST
                                                                           : WINDOWS_NONE;

    return now_ns - subscription->round_ns >= ROUND_PATIENCE_NS ||
           !(watch_is_awaiting(subscription->watch, windows) ||
             (unsampled != NULL && watch_is_awaiting(unsampled, windows)));
}
