/* A watch is a view of each GPU that it selects; the stores merge them. */
#include "base/clock.h"
#include "engine/internal.h"

#include <limits.h>
#include <stdlib.h>

static void drop_view(struct view **view, struct gpu *gpu)
{
    if (*view == NULL)
        return;
    view_free(*view);
    *view = NULL;
    monitor_refresh(&gpu->monitor);
    gpu_touch(gpu);
}

static struct view *make_view(const struct watch *watch, struct gpu *gpu,
                              const struct field *const *fields, size_t count)
{
    return (watch->is_guest ? view_new_for_guest : view_new)(gpu->monitor.store, fields, count,
                                                             watch->interval_ns, clock_now_ns());
}

static void fit_view(struct watch *watch, struct gpu *gpu, bool wanted)
{
    struct view **view = &watch->views[gpu->slot];

    if (!wanted) {
        drop_view(view, gpu);
    } else if (*view == NULL) {
        *view = make_view(watch, gpu, watch->fields, watch->count);
        for (size_t i = 0; i < watch->count; i++) {
            if (watch->own_interval_ns[i] > 0)
                view_set_interval(*view, i, watch->own_interval_ns[i], clock_now_ns());
            if (watch->keep_ns[i] > 0)
                view_keep(*view, i, watch->keep_ns[i]);
        }
        (*view)->shown = watch->shown;
        (*view)->never_samples = watch->never_samples;
        (*view)->is_recorder = watch->is_recorder;
        if (watch->is_background)
            view_put_in_background(*view, watch->unhurried, clock_now_ns());
        monitor_refresh(&gpu->monitor);
        gpu_touch(gpu);
    }
}

static bool selects(const struct watch *watch, struct entity_ref ref)
{
    for (size_t i = 0; i < watch->entity_count; i++) {
        struct entity_ref each = watch->entities[i];
        if (each.kind == ref.kind && (each.id == ref.id || each.id == ENTITY_EVERY))
            return true;
    }
    return (ref.kind == ENTITY_GPU && selector_has_gpu(&watch->gpus, ref.id)) ||
           (ref.kind == ENTITY_GPU_INSTANCE && selector_has_instance(&watch->gpus, ref.id));
}

bool watch_selects(const struct watch *watch, const struct entity *entity)
{
    return selects(watch, entity->ref);
}

static bool selects_within(const struct watch *watch, const struct gpu *gpu)
{
    FOR_EACH_WITHIN(entity, &gpu->entity) {
        if (selects(watch, entity->ref))
            return true;
    }
    return false;
}

static bool needs_layout(const struct watch *watch, const struct gpu *gpu)
{
    for (size_t i = 0; i < watch->entity_count; i++) {
        if (watch->engine->entity_sources[watch->entities[i].kind].needs_layout)
            return true;
    }
    return watch->gpus.kind == 'i' || watch->gpus.kind == '+' ||
           (watch->gpus.kind == 'f' && gpu->monitor.mig.on);
}

/* The layout comes with the GPU's device fields, so one of those must be read. */
static void fit_layout_view(struct watch *watch, struct gpu *gpu)
{
    const struct field *mode = field_by_id(FIELD_MIG_MODE);
    struct view **layout_view = &watch->layout_views[gpu->id];

    if (watch->is_recorder || !needs_layout(watch, gpu)) {
        drop_view(layout_view, gpu);
    } else if (*layout_view == NULL) {
        *layout_view = make_view(watch, gpu, &mode, 1);
        monitor_refresh(&gpu->monitor);
        gpu_touch(gpu);
    }
}

void watch_cover(struct watch *watch, struct gpu *gpu)
{
    FOR_EACH_PART(part, gpu)
        fit_view(watch, part, selects_within(watch, part));
    fit_layout_view(watch, gpu);
}

void watch_put_in_background(struct watch *watch, size_t unhurried)
{
    watch->is_background = true;
    watch->unhurried = unhurried;
    FOR_EACH_MONITORED(gpu, watch->engine) {
        if (watch->views[gpu->slot] != NULL)
            view_put_in_background(watch->views[gpu->slot], unhurried, clock_now_ns());
    }
}

bool field_is_only_background(const struct engine *engine, const struct field *field)
{
    const struct watch *watch;
    bool is_watched = false;

    LIST_FOREACH(watch, &engine->watches, siblings) {
        for (size_t i = 0; i < watch->count; i++) {
            if (watch->fields[i] == field && !watch->is_background && i < watch->shown)
                return false;
            is_watched |= watch->fields[i] == field;
        }
    }
    return is_watched;
}

void watch_uncover(struct watch *watch, struct gpu *gpu)
{
    drop_view(&watch->views[gpu->slot], gpu);
    if (gpu->parent == NULL)
        drop_view(&watch->layout_views[gpu->id], gpu);
}

static void add_field(struct watch *watch, const struct field *field)
{
    watch->fields = xrealloc(watch->fields, watch->count + 1, sizeof(const struct field *));
    watch->fields[watch->count++] = field;
}

static void add_inputs(struct watch *watch, struct entity_ref ref, const struct field *field)
{
    const struct entity_source *source = &watch->engine->entity_sources[ref.kind];
    const struct field *inputs[ENTITY_MAX_INPUTS];
    size_t count = source->inputs != NULL ? source->inputs(ref, field, inputs) : 0;

    for (size_t i = 0; i < count; i++) {
        size_t at = 0;
        while (at < watch->count && watch->fields[at] != inputs[i])
            at++;
        if (at == watch->count)
            add_field(watch, inputs[i]);
    }
}

/* Call it once the watch has its selection. */
static struct watch *start_watch(struct watch *watch, struct engine *engine,
                                 const struct field *const *fields, size_t count,
                                 int64_t interval_ns)
{
    watch->engine = engine;
    watch->interval_ns = interval_ns;
    watch->shown = count;
    for (size_t i = 0; i < count; i++)
        add_field(watch, fields[i]);
    for (size_t i = 0; i < watch->entity_count; i++) {
        for (size_t at = 0; at < count; at++)
            add_inputs(watch, watch->entities[i], fields[at]);
    }
    watch->keep_ns = xcalloc(watch->count, sizeof(*watch->keep_ns));
    watch->own_interval_ns = xcalloc(watch->count, sizeof(*watch->own_interval_ns));
    LIST_INSERT_HEAD(&engine->watches, watch, siblings);
    FOR_EACH_GPU(gpu, engine)
        watch_cover(watch, gpu);
    engine->generation++;
    return watch;
}

static struct watch *selecting(const struct selector *gpus, bool is_guest)
{
    struct watch *watch = xcalloc(1, sizeof(*watch));

    watch->is_guest = is_guest;
    watch->gpus = gpus != NULL ? *gpus : (struct selector){.kind = 'f'};
    return watch;
}

struct watch *watch_new(struct engine *engine, const struct field *const *fields, size_t count,
                        int64_t interval_ns, const struct selector *gpus)
{
    return start_watch(selecting(gpus, false), engine, fields, count, interval_ns);
}

struct watch *watch_new_for_guest(struct engine *engine, const struct field *const *fields,
                                  size_t count, int64_t interval_ns, const struct selector *gpus)
{
    return start_watch(selecting(gpus, true), engine, fields, count, interval_ns);
}

struct watch *watch_new_for_recorder(struct engine *engine, const struct field *const *fields,
                                     size_t count)
{
    struct watch *watch = selecting(NULL, true);

    watch->is_recorder = watch->is_background = watch->never_samples = true;
    return start_watch(watch, engine, fields, count, SECOND);
}

struct watch *watch_new_of_entities(struct engine *engine, const struct field *const *fields,
                                    size_t count, int64_t interval_ns,
                                    const struct entity_ref *entities, size_t entity_count,
                                    bool for_guest)
{
    struct watch *watch = selecting(&(struct selector){0}, for_guest);

    watch->entities = xcalloc(entity_count, sizeof(*entities));
    for (; watch->entity_count < entity_count; watch->entity_count++)
        watch->entities[watch->entity_count] = entities[watch->entity_count];
    return start_watch(watch, engine, fields, count, interval_ns);
}

void watch_free(struct watch *watch)
{
    if (watch == NULL)
        return;
    FOR_EACH_MONITORED(gpu, watch->engine)
        watch_uncover(watch, gpu);
    LIST_REMOVE(watch, siblings);
    free(watch->entities);
    free(watch->fields);
    free(watch->keep_ns);
    free(watch->own_interval_ns);
    free(watch);
}

const struct view *watch_view(const struct watch *watch, const struct gpu *gpu)
{
    return watch->views[gpu->slot];
}

struct reading watch_read(const struct watch *watch, const struct entity *entity,
                          const struct field *field)
{
    const struct entity_source *source = &watch->engine->entity_sources[entity->ref.kind];
    const struct entity *owner = entity_owner(entity, field);
    const struct view *view = watch_view(watch, entity->gpu);

    if (owner != entity) {
        struct reason why;
        reason_set_cause(&why, CAUSE_WHOLE_ONLY, "only the whole %s has a value",
                         entity_kind_row(owner->ref.kind)->noun);
        return reading_absent(reason_intern(&why));
    }
    return source->read != NULL ? source->read(entity, view, field) : view_read(view, field);
}

unsigned watch_vacancies(const struct watch *watch)
{
    unsigned count = 0;

    if ((watch->gpus.kind != 0 && watch->gpus.range_count == 0) ||
        selects(watch, (struct entity_ref){ENTITY_GPU, ENTITY_EVERY}))
        return UINT_MAX;
    for (unsigned id = 0; id < MAX_GPUS; id++)
        count += selects(watch, (struct entity_ref){ENTITY_GPU, id}) &&
                 engine_gpu(watch->engine, id) == NULL;
    return count;
}

void watch_refresh(struct watch *watch)
{
    FOR_EACH_MONITORED(gpu, watch->engine) {
        struct view *view = watch->views[gpu->slot];
        if (view == NULL)
            continue;
        view_ask(view, clock_now_ns());
        gpu_touch(gpu);
    }
}

void watch_keep_history(struct watch *watch, unsigned field_id, int64_t keep_ns)
{
    for (size_t i = 0; i < watch->count; i++) {
        if (watch->fields[i]->id != field_id)
            continue;
        watch->keep_ns[i] = keep_ns;
        FOR_EACH_MONITORED(gpu, watch->engine) {
            if (watch->views[gpu->slot] != NULL)
                view_keep(watch->views[gpu->slot], i, keep_ns);
        }
    }
}

void watch_set_interval(struct watch *watch, size_t index, int64_t interval_ns)
{
    watch->own_interval_ns[index] = interval_ns;
    FOR_EACH_MONITORED(gpu, watch->engine) {
        if (watch->views[gpu->slot] == NULL)
            continue;
        view_set_interval(watch->views[gpu->slot], index, interval_ns, clock_now_ns());
        monitor_refresh(&gpu->monitor);
    }
}

void watch_show_only(struct watch *watch, size_t count)
{
    watch->shown = count;
    FOR_EACH_MONITORED(gpu, watch->engine) {
        if (watch->views[gpu->slot] != NULL)
            watch->views[gpu->slot]->shown = count;
    }
}

void watch_never_sample(struct watch *watch)
{
    watch->never_samples = true;
    FOR_EACH_MONITORED(gpu, watch->engine) {
        if (watch->views[gpu->slot] != NULL)
            watch->views[gpu->slot]->never_samples = true;
        monitor_refresh(&gpu->monitor);
    }
}

void watch_on_change(struct watch *watch, void (*callback)(void *context), void *context)
{
    watch->on_change = callback;
    watch->context = context;
}
