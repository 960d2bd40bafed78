/* A watch is a view of each GPU that it selects; the stores merge them. */
#include "base/clock.h"
#include "engine/internal.h"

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

static void fit_view(struct watch *watch, struct gpu *gpu, bool wanted)
{
    struct view **view = &watch->views[gpu->slot];

    if (!wanted) {
        drop_view(view, gpu);
    } else if (*view == NULL) {
        *view = view_new(&gpu->monitor.store, watch->fields, watch->count, watch->interval_ns,
                         clock_now_ns());
        (*view)->shown = watch->shown;
        (*view)->never_samples = watch->never_samples;
        monitor_refresh(&gpu->monitor);
        gpu_touch(gpu);
    }
}

/* The layout comes with the GPU's device fields, so one of those must be read. */
static void fit_scout(struct watch *watch, struct gpu *gpu)
{
    const struct field *mode = field_by_id(FIELD_MIG_MODE);
    struct view **scout = &watch->scouts[gpu->id];

    if (watch->gpus.kind != 'i' && (watch->gpus.kind != 'f' || !gpu->monitor.mig.on)) {
        drop_view(scout, gpu);
    } else if (*scout == NULL) {
        *scout = view_new(&gpu->monitor.store, &mode, 1, watch->interval_ns, clock_now_ns());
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
    fit_scout(watch, gpu);
}

void watch_uncover(struct watch *watch, struct gpu *gpu)
{
    drop_view(&watch->views[gpu->slot], gpu);
    if (gpu->parent == NULL)
        drop_view(&watch->scouts[gpu->id], gpu);
}

struct watch *watch_new(struct engine *engine, const struct field *const *fields, size_t count,
                        int64_t interval_ns, const struct selector *gpus)
{
    struct watch *watch = xcalloc(1, sizeof(*watch));

    watch->engine = engine;
    watch->fields = xcalloc(count, sizeof(const struct field *));
    for (size_t i = 0; i < count; i++)
        watch->fields[i] = fields[i];
    watch->count = watch->shown = count;
    watch->interval_ns = interval_ns;
    watch->gpus = gpus != NULL ? *gpus : (struct selector){.kind = 'f'};
    LIST_INSERT_HEAD(&engine->watches, watch, siblings);
    FOR_EACH_GPU(gpu, engine)
        watch_cover(watch, gpu);
    engine->generation++;
    return watch;
}

void watch_free(struct watch *watch)
{
    if (watch == NULL)
        return;
    FOR_EACH_ENTITY(gpu, watch->engine)
        watch_uncover(watch, gpu);
    LIST_REMOVE(watch, siblings);
    free(watch->fields);
    free(watch);
}

const struct view *watch_view(const struct watch *watch, const struct gpu *gpu)
{
    return watch->views[gpu->slot];
}

bool watch_selects_all(const struct watch *watch)
{
    return watch->gpus.kind != 0 && watch->gpus.range_count == 0;
}

void watch_refresh(struct watch *watch)
{
    FOR_EACH_ENTITY(gpu, watch->engine) {
        const struct view *view = watch->views[gpu->slot];
        for (size_t i = 0; view != NULL && i < view->count; i++)
            view->entries[i].cell->due = view->entries[i].awaiting = true;
        if (view != NULL)
            gpu_touch(gpu);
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
