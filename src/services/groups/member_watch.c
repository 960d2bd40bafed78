#include "services/groups/member_watch.h"

#include "base/clock.h"

#include <event2/event.h>
#include <string.h>

struct member_watch {
    struct engine *engine;
    struct member_watch_settings settings;
    struct members members;
    struct watch *watch;
    struct event *review; /* a watch cannot be replaced from within its own callback */
    int64_t asked_ns;
    const struct field *fields[];
};

static bool wants(const struct member_watch *watch, const struct entity *entity)
{
    return members_include(&watch->members, entity) ||
           (watch->settings.with_instances && entity->ref.kind == ENTITY_GPU_INSTANCE &&
            members_include(&watch->members, entity->parent));
}

/* It runs in every turn, so it passes over the parts where none can be wanted. */
static bool has_current_ids(const struct member_watch *watch)
{
    bool has_parts = members_count(&watch->members, ENTITY_GPU) < watch->members.names.count;

    FOR_EACH_GPU(gpu, watch->engine) {
        FOR_EACH_WITHIN(entity, &gpu->entity) {
            if (wants(watch, entity) != watch_selects(watch->watch, entity))
                return false;
            if (!has_parts && (gpu->instance_count == 0 || !watch->settings.with_instances))
                break;
        }
    }
    return true;
}

static void on_engine_change(void *context)
{
    struct member_watch *watch = context;

    if (!has_current_ids(watch))
        event_active(watch->review, EV_TIMEOUT, 0);
    if (watch->settings.on_change != NULL)
        watch->settings.on_change(watch->settings.context);
}

void member_watch_refresh(struct member_watch *watch)
{
    struct watch *old = watch->watch;
    struct arena arena = {0};
    ARRAY_OF(struct entity_ref) refs = {0};

    FOR_EACH_ENTITY_OF(entity, watch->engine) {
        if (wants(watch, entity))
            *ARRAY_ADD(&arena, &refs) = entity->ref;
    }
    watch->asked_ns = clock_now_ns();
    watch->watch =
        watch_new_of_entities(watch->engine, watch->fields, watch->settings.count,
                              watch->settings.interval_ns, refs.items, refs.count, false);
    arena_free(&arena);
    watch_never_sample(watch->watch);
    watch_put_in_background(watch->watch, 0);
    watch_on_change(watch->watch, on_engine_change, watch);
    watch_free(old);
}

int64_t member_watch_refreshed_ns(const struct member_watch *watch)
{
    return watch->asked_ns;
}

void member_watch_narrow(struct member_watch *watch, const struct members *members)
{
    members_clear(&watch->members);
    watch->members = members_copy(members);
    event_active(watch->review, EV_TIMEOUT, 0);
}

static void on_review(evutil_socket_t fd, short events, void *watch)
{
    (void)fd;
    (void)events;
    member_watch_refresh(watch);
}

struct member_watch *member_watch_new(struct event_base *loop, struct engine *engine,
                                      const struct members *members,
                                      const struct member_watch_settings *settings)
{
    size_t fields_size = settings->count * sizeof(const struct field *);
    struct member_watch *watch = xcalloc(1, sizeof(*watch) + fields_size);

    watch->engine = engine;
    watch->settings = *settings;
    watch->members = members_copy(members);
    watch->review = evtimer_new(loop, on_review, watch);
    memcpy(watch->fields, settings->fields, fields_size);
    member_watch_refresh(watch);
    return watch;
}

void member_watch_free(struct member_watch *watch)
{
    if (watch == NULL)
        return;
    watch_free(watch->watch);
    event_free(watch->review);
    members_clear(&watch->members);
    free(watch);
}

const struct watch *member_watch_current(const struct member_watch *watch)
{
    return watch->watch;
}

static bool has_answered(const struct view *view, enum source source, int64_t since_ns)
{
    for (size_t i = 0; view != NULL && i < view_count(view); i++) {
        const struct cell *cell = entry_cell(view_at(view, i));
        bool old = cell_latest(cell)->status == STATUS_OK && cell_latest(cell)->at_ns < since_ns;
        if (cell_source(cell) == source && (old || cell_latest(cell)->status == STATUS_PENDING))
            return false;
    }
    return true;
}

bool member_watch_is_fresh(const struct member_watch *watch, enum source source)
{
    FOR_EACH_GPU(gpu, watch->engine) {
        FOR_EACH_PART(part, gpu) {
            if (!has_answered(watch_view(watch->watch, part), source, watch->asked_ns))
                return false;
        }
    }
    return has_current_ids(watch);
}
