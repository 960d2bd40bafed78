/* A watch is a view of each GPU that it selects; the stores merge them. */
#include "base/clock.h"
#include "engine/internal.h"

#include <stdlib.h>

void watch_cover(struct watch *watch, struct gpu *gpu)
{
    if (!selector_has_gpu(&watch->gpus, gpu->id))
        return;
    watch->views[gpu->id] = view_new(&gpu->monitor.store, watch->fields, watch->count,
                                     watch->interval_ns, clock_now_ns());
    watch->views[gpu->id]->shown = watch->shown;
    watch->views[gpu->id]->never_samples = watch->never_samples;
    monitor_refresh(&gpu->monitor);
    gpu_touch(gpu);
}

void watch_uncover(struct watch *watch, struct gpu *gpu)
{
    view_free(watch->views[gpu->id]);
    watch->views[gpu->id] = NULL;
    for (size_t i = 0; i < gpu->monitor.store.cell_count; i++) {
        const struct cell *cell = gpu->monitor.store.cells[i];
        if (!cell_is_watched(cell))
            health_note_unwatched(gpu->health, cell->field->id);
    }
    monitor_refresh(&gpu->monitor);
    gpu_touch(gpu);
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
    FOR_EACH_GPU(gpu, watch->engine)
        watch_uncover(watch, gpu);
    LIST_REMOVE(watch, siblings);
    free(watch->fields);
    free(watch);
}

const struct view *watch_view(const struct watch *watch, const struct gpu *gpu)
{
    return watch->views[gpu->id];
}

void watch_show_only(struct watch *watch, size_t count)
{
    watch->shown = count;
    for (size_t id = 0; id < MAX_GPUS; id++) {
        if (watch->views[id] != NULL)
            watch->views[id]->shown = count;
    }
}

void watch_never_sample(struct watch *watch)
{
    watch->never_samples = true;
    FOR_EACH_GPU(gpu, watch->engine) {
        if (watch->views[gpu->id] != NULL)
            watch->views[gpu->id]->never_samples = true;
        monitor_refresh(&gpu->monitor);
    }
}

void watch_on_change(struct watch *watch, void (*callback)(void *context), void *context)
{
    watch->on_change = callback;
    watch->context = context;
}
