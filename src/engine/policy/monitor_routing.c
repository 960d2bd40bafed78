/* Which source serves each field, and what stands in its way. */
#include "engine/policy/monitor.h"

#include "base/clock.h"
#include "engine/policy/monitor_refusals.h"
#include "engine/policy/source_policy.h"
#include "sources/nvidia/abi/nvml_abi.h"
#include "sources/nvidia/sampler/recipes.h"
#include "store/internal.h"

void monitor_init(struct monitor *monitor, const struct monitor_settings *settings,
                  unsigned nvml_index, int64_t epoch_ns)
{
    monitor->settings = *settings;
    monitor->identity.index = nvml_index;
    monitor->store = store_new(epoch_ns);
    monitor->refusals_expire_ns = monitor->refusals_wake_ns = NEVER;
    /* Watched or not, it is the evidence against false zeros. */
    store_cell(monitor->store, field_by_id(FIELD_GPU_UTIL));
    monitor_refresh(monitor);
}

void monitor_clear(struct monitor *monitor)
{
    store_free(monitor->store);
}

/* Sets the cell's source; if it has none, returns why. */
static const struct reason *route_profiling(const struct monitor *monitor, struct cell *cell)
{
    const struct monitor_settings *settings = &monitor->settings;
    unsigned families = families_of_architecture(monitor->identity.architecture);
    unsigned id = cell->field->id;
    bool by_name = cell->field->gpm_id == 0;
    bool can_sample = by_name ? families != 0 : recipe_next(id, families, NULL) != NULL;
    bool gpm_refuses =
        by_name || cell->gpm_lacks_it || lane_was_never_supported(&monitor->lanes[SOURCE_GPM]);

    cell->source = SOURCE_COUNT;
    if (!settings->use_pm && (by_name || !settings->use_gpm))
        return reason_of_cause(CAUSE_SOURCE_OFF, "--profiling-source leaves no source for it");
    bool prefers_gpm = settings->use_gpm && (!settings->use_pm || !gpm_refuses);
    if (!prefers_gpm && can_sample && monitor->mig.on)
        return reason_of(STATUS_UNSUPPORTED,
                         "only counter sampling (pm) can measure it here, and that cannot serve a "
                         "MIG instance or a GPU in MIG mode");
    if (!prefers_gpm && (can_sample || !monitor_is_identified(monitor)))
        cell->source = SOURCE_PM;
    else if (prefers_gpm || cell->gpm_lacks_it)
        cell->source = SOURCE_GPM;
    else
        return reason_of(STATUS_UNSUPPORTED, "%s", recipe_absence(id, families));
    return NULL;
}

static const struct reason *route(const struct monitor *monitor, struct cell *cell)
{
    const struct field *field = cell->field;

    if (is_instance(&monitor->identity) && !field_is_per_instance(field)) {
        cell->source = SOURCE_COUNT; /* its GPU's monitor has it */
        return NULL;
    }
    if (field->kind == KIND_MEAN || field->kind == KIND_CUMULATIVE)
        return route_profiling(monitor, cell);
    cell->source = SOURCE_NVML;
    if (field->kind == KIND_DEVICE || field->id == FIELD_EXP_P2P)
        return NULL;
    cell->source = SOURCE_COUNT;
    if (field->kind == KIND_DERIVED)
        return NULL;
    return reason_of_cause(CAUSE_NOT_COLLECTED, "warpgauge does not collect this DCGM field");
}

/* What keeps a lane from even trying. */
static const struct reason *barrier(const struct monitor *monitor, enum source source)
{
    const struct reason *device = monitor->lanes[SOURCE_NVML].failure;

    if (monitor->hold == HOLD_RELEASED)
        return reason_of(STATUS_RELEASED, "the GPU has been released for maintenance");
    if (monitor->node_released)
        return reason_of(
            STATUS_RELEASED,
            "another GPU has been released, and NVML cannot open one GPU without opening them all");
    if (monitor->mig.gpu_failure != NULL)
        return monitor->mig.gpu_failure;
    if (source_rows[source].is_device)
        return NULL;
    if (device != NULL && (device->status == STATUS_GPU_LOST ||
                           device->status == STATUS_NO_DRIVER || !monitor_is_identified(monitor)))
        return device;
    if (monitor->hold == HOLD_PAUSED && source_rows[source].is_profiling)
        return reason_of(STATUS_PAUSED, "profiling has been paused");
    return NULL;
}

const struct reason *monitor_obstacle(const struct monitor *monitor, enum source source)
{
    const struct reason *failure = monitor->lanes[source].failure;
    const struct reason *why = barrier(monitor, source);

    /* What the user cannot cure comes first. */
    if (why == NULL || (failure != NULL && failure->status == STATUS_UNSUPPORTED))
        why = failure != NULL ? failure : monitor->lanes[source].stuck;
    if (why == NULL && monitor->lanes[source].checking)
        why = reason_of(STATUS_PENDING, "withheld while a fresh session checks suspicious zeros");
    return why;
}

static void refresh_cell(struct monitor *monitor, struct cell *cell)
{
    enum source before = cell->source;
    const struct reason *why = route(monitor, cell);

    if (cell->source != before) {
        cell->unsupported = NULL;
        cell->refusal = (struct field_refusal){0};
        cell->has_worked = false;
        cell->held = (struct totals){0};
        cell->blocked = true;
    }
    if (cell->source != SOURCE_COUNT)
        why = cell->unsupported ? cell->unsupported : monitor_obstacle(monitor, cell->source);
    if (why != NULL)
        store_mark_missing(cell, why);
    else if (cell->blocked && cell->latest.status != STATUS_OK)
        store_mark_missing(cell, reason_of(STATUS_PENDING, "not measured yet"));
    cell->blocked = why != NULL;
    if (why != NULL && cell->source == SOURCE_COUNT && cell_has_client(cell) &&
        cell->last_reported != why) {
        cell->last_reported = why;
        monitor->on_note(monitor->context,
                         &(struct note){HAPPENED_MISSING, SOURCE_COUNT, why, cell->field, 0});
    }
}

/* Whether the source is to be opened only to see if it still refuses the field. */
static bool is_worth_a_try(const struct monitor *monitor, const struct cell *cell,
                           enum source source)
{
    const struct source_policy *policy = policy_of(source);

    return source_rows[source].is_profiling &&
           (refusal_is_doubted(cell, source) ||
            (policy->should_serve != NULL && policy->should_serve(monitor, cell))) &&
           cell_has_client(cell);
}

void monitor_refresh(struct monitor *monitor)
{
    struct lane *lanes = monitor->lanes;
    bool tried[SOURCE_COUNT] = {0};

    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        const struct source_policy *policy = policy_of(source);
        lanes[source].in_use = policy->is_always_used != NULL && policy->is_always_used(monitor);
    }
    for (size_t i = 0; i < monitor->store->cell_count; i++) {
        struct cell *cell = monitor->store->cells[i];
        refresh_cell(monitor, cell);
        if (cell->source != SOURCE_COUNT && cell_is_watched(cell) && cell->unsupported == NULL) {
            lanes[cell->source].in_use |= cell_has_client(cell);
            /* What the recorder alone watches is worth no refusal, and is not shown as in use. */
            tried[cell->source] |= monitor->identity.architecture >= NVML_ARCH_HOPPER;
        }
        if (source_rows[cell->source].is_device)
            continue;
        for (enum source source = 0; source < SOURCE_COUNT; source++)
            tried[source] |= is_worth_a_try(monitor, cell, source);
    }
    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        lanes[source].wanted = (lanes[source].in_use || tried[source]) &&
                               barrier(monitor, source) == NULL &&
                               (source_rows[source].is_device || monitor_is_identified(monitor));
        if (policy_of(source)->refresh != NULL)
            policy_of(source)->refresh(monitor);
    }
}

void monitor_forgive(struct monitor *monitor)
{
    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        struct lane *lane = &monitor->lanes[source];
        lane->open_at_ns = lane->rebuild_at_ns = 0;
        lane->recovery = lane->field_recovery = (struct backoff){0};
        if (lane->failure != NULL && lane->failure->status == STATUS_UNSUPPORTED)
            lane->failure = NULL;
    }
    for (size_t i = 0; i < monitor->store->cell_count; i++) {
        struct cell *cell = monitor->store->cells[i];
        cell->unsupported = NULL;
        cell->refusal = cell->gpm_refusal = (struct field_refusal){0};
        cell->gpm_lacks_it = cell->has_worked = false;
    }
    monitor_refresh(monitor);
}
