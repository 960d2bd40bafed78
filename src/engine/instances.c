/* Keeping a GPU's MIG instances in step with its layout. */
#include "base/clock.h"
#include "engine/internal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct gpu *gpu_next_part(const struct gpu *gpu, const struct gpu *previous)
{
    const struct gpu *before = gpu;

    for (unsigned i = 0; i < gpu->instance_count; before = gpu->instances[i++]) {
        if (before == previous)
            return gpu->instances[i];
    }
    return NULL;
}

static void on_note(void *context, const struct note *note)
{
    struct gpu *instance = context, *gpu = instance->parent;

    journal_add_note(&gpu->journal, note, &instance->monitor.identity);
    /* It may have been destroyed, or the trouble may be the whole GPU's. */
    if (note->what == HAPPENED_FAULT) {
        gpu->monitor.mig.layout_is_due = true;
        monitor_want_utilisation(&gpu->monitor, clock_now_ns());
        gpu_touch(gpu);
    }
}

static struct gpu *instance_new(struct gpu *gpu, const struct instance *facts)
{
    struct engine *engine = gpu->engine;
    struct gpu *instance = xcalloc(1, sizeof(*instance));
    struct monitor *monitor = &instance->monitor;

    instance->id = gpu->id;
    instance->parent = gpu;
    instance->engine = engine;
    instance->slot = MAX_GPUS + gpu->id * MAX_INSTANCES;
    while (engine->gpus[instance->slot] != NULL)
        instance->slot++;
    engine->gpus[instance->slot] = instance;
    monitor->on_note = on_note;
    monitor->identity = gpu->monitor.identity;
    monitor->identity.instance = *facts;
    monitor->mig.on = true;
    /* A late reply to the slot's last holder must match no request of this one. */
    for (enum source source = 0; source < SOURCE_COUNT; source++)
        monitor->lanes[source].serial = engine->spent_serial;
    gpu_start(instance, &gpu->monitor.settings, gpu->monitor.identity.index);
    return instance;
}

static void instance_free(struct gpu *instance)
{
    struct engine *engine = instance->engine;

    placement_detach(&instance->supervised, WORKER_NVML, clock_now_ns());
    for (enum source source = 0; source < SOURCE_COUNT; source++)
        engine->spent_serial =
            (uint32_t)max_i64(engine->spent_serial, instance->monitor.lanes[source].serial);
    engine->gpus[instance->slot] = NULL;
    gpu_free(instance);
}

static bool is_same(const struct gpu *instance, const struct instance *facts)
{
    const struct instance *known = &instance->monitor.identity.instance;

    return known->id == facts->id && strcmp(known->uuid, facts->uuid) == 0 &&
           strcmp(known->profile, facts->profile) == 0;
}

static bool is_current(const struct gpu *gpu, const struct layout *layout)
{
    bool same = gpu->monitor.mig.on == layout->mig_on && gpu->instance_count == layout->count;

    for (unsigned i = 0; same && i < layout->count; i++)
        same = is_same(gpu->instances[i], &layout->instances[i]);
    return same;
}

/* Instances that stay keep their sessions and totals. */
static void replace_instances(struct gpu *gpu, const struct layout *layout)
{
    struct gpu *kept[MAX_INSTANCES] = {0};

    entities_clear(gpu);
    while (gpu->instance_count > 0) {
        struct gpu *instance = gpu->instances[--gpu->instance_count];
        unsigned at = 0;
        while (at < layout->count && !is_same(instance, &layout->instances[at]))
            at++;
        if (at < layout->count && kept[at] == NULL)
            kept[at] = instance;
        else
            instance_free(instance);
    }
    for (unsigned at = 0; at < layout->count; at++)
        gpu->instances[at] = kept[at] ? kept[at] : instance_new(gpu, &layout->instances[at]);
    gpu->instance_capacity = layout->capacity;
    gpu->instance_count = layout->count;
}

static void change_instances(struct gpu *gpu, const struct layout *layout)
{
    struct monitor *monitor = &gpu->monitor;
    char text[64];

    snprintf(text, sizeof(text), "MIG is on, with %u instance%s", layout->count,
             layout->count == 1 ? "" : "s");
    journal_add_control(&gpu->journal, layout->mig_on ? text : "MIG is off");
    replace_instances(gpu, layout);
    if (monitor->mig.on != layout->mig_on) {
        monitor->mig = (struct mig_state){.on = layout->mig_on, .layout_is_due = true};
        /* No window spans the switch, and what was refused before it may work now. */
        monitor_lose_worker(monitor, SOURCE_GPM, NULL, 0);
        monitor_forgive(monitor);
    }
    instances_follow(gpu);
}

void instances_take_layout(struct gpu *gpu, const struct layout *layout)
{
    if (!layout->known)
        return;
    if (!is_current(gpu, layout))
        change_instances(gpu, layout);
    else if (memcmp(&gpu->compute_instances, &layout->compute_instances,
                    sizeof(gpu->compute_instances)) == 0)
        return;
    gpu->compute_instances = layout->compute_instances;
    entities_renew(gpu);
}

static const struct reason *failure_to_share(const struct gpu *gpu)
{
    const struct reason *why = gpu->monitor.lanes[SOURCE_NVML].failure;

    return why != NULL && (why->status == STATUS_GPU_LOST || why->status == STATUS_NO_DRIVER)
               ? why
               : NULL;
}

void instances_follow(struct gpu *gpu)
{
    const struct reason *failure = failure_to_share(gpu);

    for (unsigned i = 0; i < gpu->instance_count; i++) {
        struct monitor *monitor = &gpu->instances[i]->monitor;
        gpu->monitor.mig.link_has_moved |= monitor->mig.link_has_moved;
        monitor->mig.link_has_moved = gpu->monitor.mig.link_has_moved;
        if (monitor->hold == gpu->monitor.hold && monitor->mig.gpu_failure == failure &&
            monitor->node_released == gpu->monitor.node_released)
            continue;
        monitor->hold = gpu->monitor.hold;
        monitor->node_released = gpu->monitor.node_released;
        monitor->mig.gpu_failure = failure;
        if (monitor->hold == HOLD_NONE && failure == NULL)
            monitor_forgive(monitor);
        else
            monitor_refresh(monitor);
        gpu_touch(gpu->instances[i]);
    }
}
