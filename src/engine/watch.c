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
    return (watch->is_guest ? view_new_for_guest : view_new)(&gpu->monitor.store, fields, count,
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
            if (watch->keep_ns[i] > 0)
                view_keep(*view, i, watch->keep_ns[i]);
        }
        (*view)->shown = watch->shown;
        (*view)->never_samples = watch->never_samples;
        if (watch->is_quiet)
            view_put_in_background(*view, watch->unhurried, clock_now_ns());
        monitor_refresh(&gpu->monitor);
        gpu_touch(gpu);
    }
}

/* The layout comes with the GPU's device fields, so one of those must be read. */
static void fit_layout_view(struct watch *watch, struct gpu *gpu)
{
    const struct field *mode = field_by_id(FIELD_MIG_MODE);
    struct view **layout_view = &watch->layout_views[gpu->id];

    if (watch->gpus.kind != 'i' && (watch->gpus.kind != 'f' || !gpu->monitor.mig.on)) {
        drop_view(layout_view, gpu);
    } else if (*layout_view == NULL) {
        *layout_view = make_view(watch, gpu, &mode, 1);
        monitor_refresh(&gpu->monitor);
        gpu_touch(gpu);
    }
}

void watch_cover(struct watch *watch, struct gpu *gpu)
{
    bool wanted = selector_has_gpu(&watch->gpus, gpu->id);

    for (unsigned i = 0; i < gpu->instance_count; i++) {
        bool selected = selector_has_instance(&watch->gpus, gpu->instances[i]->entity_id);
        fit_view(watch, gpu->instances[i], selected);
        wanted |= selected; /* for the fields that an instance repeats */
    }
    fit_view(watch, gpu, wanted);
    fit_layout_view(watch, gpu);
}

void watch_keep_quiet(struct watch *watch, size_t unhurried)
{
    watch->is_quiet = true;
    watch->unhurried = unhurried;
    FOR_EACH_ENTITY(gpu, watch->engine) {
        if (watch->views[gpu->slot] != NULL)
            view_put_in_background(watch->views[gpu->slot], unhurried, clock_now_ns());
    }
}

bool watches_keep_quiet_about(const struct engine *engine, const struct field *field)
{
    const struct watch *watch;
    bool is_watched = false;

    LIST_FOREACH(watch, &engine->watches, siblings) {
        for (size_t i = 0; i < watch->count; i++) {
            if (watch->fields[i] == field && !watch->is_quiet && i < watch->shown)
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

static struct watch *add_watch(struct engine *engine, const struct field *const *fields,
                               size_t count, int64_t interval_ns, const struct selector *gpus,
                               bool is_guest)
{
    struct watch *watch = xcalloc(1, sizeof(*watch));

    watch->engine = engine;
    watch->is_guest = is_guest;
    watch->fields = xcalloc(count, sizeof(const struct field *));
    for (size_t i = 0; i < count; i++)
        watch->fields[i] = fields[i];
    watch->keep_ns = xcalloc(count, sizeof(*watch->keep_ns));
    watch->count = watch->shown = count;
    watch->interval_ns = interval_ns;
    watch->gpus = gpus != NULL ? *gpus : (struct selector){.kind = 'f'};
    LIST_INSERT_HEAD(&engine->watches, watch, siblings);
    FOR_EACH_GPU(gpu, engine)
        watch_cover(watch, gpu);
    engine->generation++;
    return watch;
}

struct watch *watch_new(struct engine *engine, const struct field *const *fields, size_t count,
                        int64_t interval_ns, const struct selector *gpus)
{
    return add_watch(engine, fields, count, interval_ns, gpus, false);
}

struct watch *watch_new_for_guest(struct engine *engine, const struct field *const *fields,
                                  size_t count, int64_t interval_ns, const struct selector *gpus)
{
    return add_watch(engine, fields, count, interval_ns, gpus, true);
}

void watch_free(struct watch *watch)
{
    if (watch == NULL)
        return;
    FOR_EACH_ENTITY(gpu, watch->engine)
        watch_uncover(watch, gpu);
    LIST_REMOVE(watch, siblings);
    free(watch->fields);
    free(watch->keep_ns);
    free(watch);
}

const struct view *watch_view(const struct watch *watch, const struct gpu *gpu)
{
    return watch->views[gpu->slot];
}

unsigned watch_vacancies(const struct watch *watch)
{
    unsigned count = 0;

    if (watch->gpus.kind != 0 && watch->gpus.range_count == 0)
        return UINT_MAX;
    for (unsigned id = 0; id < MAX_GPUS; id++)
        count += selector_has_gpu(&watch->gpus, id) && engine_gpu(watch->engine, id) == NULL;
    return count;
}

void watch_refresh(struct watch *watch)
{
    FOR_EACH_ENTITY(gpu, watch->engine) {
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
        FOR_EACH_ENTITY(gpu, watch->engine) {
            if (watch->views[gpu->slot] != NULL)
                view_keep(watch->views[gpu->slot], i, keep_ns);
        }
    }
}

void watch_show_only(struct watch *watch, size_t count)
{
    watch->shown = count;
    FOR_EACH_ENTITY(gpu, watch->engine) {
        if (watch->views[gpu->slot] != NULL)
            watch->views[gpu->slot]->shown = count;
    }
}

void watch_never_sample(struct watch *watch)
{
    watch->never_samples = true;
    FOR_EACH_ENTITY(gpu, watch->engine) {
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
