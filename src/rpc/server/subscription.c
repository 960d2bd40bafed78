#include "rpc/server/subscription.h"

#include "base/clock.h"
#include "outputs/publisher/publisher.h"
#include "outputs/status/status.h"
#include "sources/nvidia/sampler/recipes.h"

#include <event2/event.h>
#include <string.h>

#define ROUND_PATIENCE_NS (3 * SECOND)

struct subscription {
    const struct control *control;
    struct arena arena;
    struct selector gpus;
    entity_refs entities; /* if it has any, these count and not `gpus` */
    const struct field **fields;
    bool *borrowed;
    size_t count;
    struct watch *watch;
    entity_refs unsampled;         /* those that would sample none of the borrowed fields */
    struct watch *unsampled_watch; /* of those fields on those entities; or NULL */
    struct event *review;          /* for a guest */
    bool takes_spare_time;         /* of the driver: so does a guest, and a remote client */
    int64_t interval_ns;
    int64_t round_ns, windows_until_ns; /* 0 before the first round, and the second */
    uint64_t rounds;
};

static bool gpu_might_sample(const struct monitor *monitor, const struct field *field)
{
    const struct cell *cell = store_find(monitor->store, field->id);
    unsigned families = families_of_architecture(monitor->identity.architecture);

    if (!monitor_is_identified(monitor) || field->gpm_id == 0)
        return true;
    if (recipe_next(field->id, families, NULL) == NULL)
        return false;
    return !monitor->lanes[SOURCE_GPM].has_opened ||
           (cell != NULL && source_rows[cell_source(cell)].takes_counters);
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

/* MIG instances are never sampled. */
static bool is_unsampled(const struct subscription *subscription, const struct entity *entity)
{
    bool borrows = false;

    for (size_t i = 0; i < subscription->count; i++) {
        if (subscription->borrowed[i] && entity->gpu->parent == NULL &&
            gpu_might_sample(&entity->gpu->monitor, subscription->fields[i]))
            return false;
        borrows |= subscription->borrowed[i];
    }
    return borrows && watch_selects(subscription->watch, entity);
}

/* Returns whether anything changed. */
static bool choose_unsampled(struct subscription *subscription)
{
    entity_refs *chosen = &subscription->unsampled;
    size_t old_count = chosen->count;
    bool changed = false;

    chosen->count = 0;
    FOR_EACH_ENTITY_OF(entity, subscription->control->engine) {
        if (!is_unsampled(subscription, entity))
            continue;
        changed = changed || chosen->count == old_count ||
                  !entity_ref_equal(chosen->items[chosen->count], entity->ref);
        *ARRAY_ADD(&subscription->arena, chosen) = entity->ref;
    }
    return changed || chosen->count != old_count;
}

/* Returns whether anything changed. */
static bool choose_borrowed(struct subscription *subscription)
{
    bool changed = false;

    for (size_t i = 0; i < subscription->count; i++) {
        bool borrowed = might_sample(subscription->control->engine, subscription->fields[i]);
        changed = changed || borrowed != subscription->borrowed[i];
        subscription->borrowed[i] = borrowed;
    }
    return changed;
}

/* A watch cannot be replaced from within its own callback. */
static void on_engine_change(void *review)
{
    event_active(review, EV_TIMEOUT, 0);
}

static struct watch *watch_fields(const struct subscription *subscription, bool borrowed,
                                  const entity_refs *entities)
{
    struct engine *engine = subscription->control->engine;
    const struct field **fields = xcalloc(subscription->count + 1, sizeof(const struct field *));
    size_t count = 0;
    bool guest = subscription->review != NULL;

    for (size_t i = 0; i < subscription->count; i++) {
        if (subscription->borrowed[i] == borrowed)
            fields[count++] = subscription->fields[i];
    }
    struct watch *watch =
        entities->count > 0
            ? watch_new_of_entities(engine, fields, count, subscription->interval_ns,
                                    entities->items, entities->count,
                                    subscription->takes_spare_time)
            : (subscription->takes_spare_time ? watch_new_for_guest : watch_new)(
                  engine, fields, count, subscription->interval_ns, &subscription->gpus);
    if (guest) /* a field can fall back to sampling before the review */
        watch_never_sample(watch);
    free(fields);
    return watch;
}

/* The old watches go last, so that a session that both need stays open. */
static void renew_watches(struct subscription *subscription)
{
    struct watch *old = NULL, *old_unsampled = NULL;
    bool guest = subscription->review != NULL;
    bool is_new = (guest && choose_borrowed(subscription)) || subscription->watch == NULL;

    if (is_new) {
        old = subscription->watch;
        subscription->watch = watch_fields(subscription, false, &subscription->entities);
    }
    if (is_new && guest)
        watch_on_change(subscription->watch, on_engine_change, subscription->review);
    if (choose_unsampled(subscription) || is_new) {
        old_unsampled = subscription->unsampled_watch;
        subscription->unsampled_watch =
            subscription->unsampled.count > 0
                ? watch_fields(subscription, true, &subscription->unsampled)
                : NULL;
    }
    watch_free(old);
    watch_free(old_unsampled);
}

static void on_review(evutil_socket_t fd, short events, void *subscription)
{
    (void)fd;
    (void)events;
    renew_watches(subscription);
}

static struct subscription *describe(const struct control *control,
                                     const struct field *const *fields, size_t count,
                                     int64_t interval_ns, const entity_refs *entities)
{
    struct subscription *subscription = xcalloc(1, sizeof(*subscription));
    struct arena *arena = &subscription->arena;

    subscription->control = control;
    subscription->interval_ns = interval_ns;
    subscription->count = count;
    subscription->fields = arena_alloc(arena, count, sizeof(const struct field *));
    subscription->borrowed = arena_alloc(arena, count, sizeof(bool));
    memcpy(subscription->fields, fields, count * sizeof(const struct field *));
    FOR_EACH(entity, *entities)
        *ARRAY_ADD(arena, &subscription->entities) = *entity;
    return subscription;
}

struct subscription *subscription_new(const struct control *control,
                                      const struct field *const *fields, size_t count,
                                      int64_t interval_ns, bool guest, const struct selector *gpus,
                                      const entity_refs *entities)
{
    struct subscription *subscription = describe(control, fields, count, interval_ns, entities);

    subscription->gpus = *gpus;
    subscription->takes_spare_time = guest;
    if (guest)
        subscription->review = evtimer_new(control->loop, on_review, subscription);
    renew_watches(subscription);
    return subscription;
}

struct subscription *subscription_new_remote(const struct control *control,
                                             const struct field *const *fields, size_t count,
                                             int64_t interval_ns, const struct selector *gpus,
                                             const entity_refs *entities)
{
    struct subscription *subscription = describe(control, fields, count, interval_ns, entities);

    subscription->gpus = *gpus;
    subscription->takes_spare_time = true;
    renew_watches(subscription);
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
    arena_free(&subscription->arena);
    free(subscription);
}

static const struct view_entry *find_entry(const struct watch *watch, const struct gpu *gpu,
                                           const struct field *field)
{
    const struct view *view = watch != NULL ? watch_view(watch, gpu) : NULL;

    return view != NULL ? view_find(view, field->id) : NULL;
}

static struct reading borrow(const struct subscription *subscription, const struct entity *entity,
                             const struct field *field)
{
    static const struct reason refused = FIXED_REASON(
        STATUS_NO_PERMISSION, LAYER_ENGINE,
        "the field is not configured, and an unprivileged client may not start counter sampling");
    const struct watch *watch = subscription->unsampled_watch;
    const struct view_entry *entry = find_entry(watch, entity->gpu, field);

    if (entry == NULL) {
        watch = publishers_configured_watch(&subscription->control->publishers);
        entry = find_entry(watch, entity->gpu, field);
    }
    if (entry == NULL)
        return (struct reading){.status = refused.status, .why = &refused};
    /* A session is decoded at least once a second, however long the configured interval is. */
    struct reading reading = watch_read(watch, entity, field);
    if (reading.status == STATUS_OK && subscription->interval_ns < entry_interval_ns(entry))
        return cell_mean_or_rate(entry_cell(entry),
                                 cell_latest(entry_cell(entry))->at_ns - subscription->interval_ns);
    return reading;
}

int64_t subscription_interval_ns(const struct subscription *subscription)
{
    return subscription->interval_ns;
}

struct reading subscription_read(const struct subscription *subscription,
                                 const struct entity *entity, size_t position)
{
    const struct field *field = subscription->fields[position];

    return subscription->borrowed[position] ? borrow(subscription, entity, field)
                                            : watch_read(subscription->watch, entity, field);
}

static struct reading read_field(const void *subscription, const struct entity *entity,
                                 size_t position)
{
    return subscription_read(subscription, entity, position);
}

static struct field_choice choice_of(const struct subscription *subscription)
{
    return (struct field_choice){subscription->watch, subscription->fields, subscription->count,
                                 read_field, subscription};
}

struct doc_status *subscription_status(const struct subscription *subscription, struct arena *arena)
{
    struct field_choice choice = choice_of(subscription);

    return describe_status(arena, subscription->control->engine, &choice);
}

struct doc_readings *subscription_readings(const struct subscription *subscription,
                                           struct arena *arena)
{
    struct field_choice choice = choice_of(subscription);

    return describe_readings(arena, subscription->control->engine, &choice);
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

void subscription_end_round(struct subscription *subscription)
{
    watch_note_delivery(subscription->watch);
    if (subscription->unsampled_watch != NULL)
        watch_note_delivery(subscription->unsampled_watch);
}

void subscription_refresh(struct subscription *subscription)
{
    watch_refresh(subscription->watch);
    if (subscription->unsampled_watch != NULL)
        watch_refresh(subscription->unsampled_watch);
}

bool subscription_is_awaiting(const struct subscription *subscription, enum awaited_windows windows)
{
    const struct watch *unsampled = subscription->unsampled_watch;

    return watch_is_awaiting(subscription->watch, windows) ||
           (unsampled != NULL && watch_is_awaiting(unsampled, windows));
}

bool subscription_round_is_over(const struct subscription *subscription)
{
    int64_t now_ns = clock_now_ns();
    /* Scripts take dmon's second row, however short its delay and however slow a first window. */
    enum awaited_windows windows = now_ns < subscription->windows_until_ns ? WINDOWS_ALL
                                   : subscription->rounds == 2             ? WINDOWS_FIRST
                                                                           : WINDOWS_NONE;

    return now_ns - subscription->round_ns >= ROUND_PATIENCE_NS ||
           !subscription_is_awaiting(subscription, windows);
}
