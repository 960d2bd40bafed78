/* The device lane: it identifies the GPU, and reads each field when it is due. */
#include "base/clock.h"
#include "engine/policy/monitor_refusals.h"
#include "engine/policy/monitor_timing.h"
#include "engine/policy/source_policy.h"
#include "store/internal.h"

#include <stdlib.h>
#include <string.h>

#define LEAST_GUEST_PATIENCE_NS (400 * MS)

static bool is_always_used(const struct monitor *monitor)
{
    (void)monitor;
    return true;
}

static bool has_work(const struct monitor *monitor)
{
    return monitor->mig.layout_is_due || monitor->wants_power_samples ||
           has_due_cell(monitor, SOURCE_NVML);
}

static int by_urgency(const void *first, const void *second)
{
    const struct cell *a = *(struct cell *const *)first, *b = *(struct cell *const *)second;

    if (a->sent_by_ns != b->sent_by_ns)
        return a->sent_by_ns < b->sent_by_ns ? -1 : 1;
    /* The oldest first, so that a slow driver serves every field at the same pace. */
    if (a->latest.at_ns != b->latest.at_ns)
        return a->latest.at_ns < b->latest.at_ns ? -1 : 1;
    return a->field->id - b->field->id;
}

/* One interval more or less does not let a reading expire. */
static int64_t guest_patience_ns(const struct monitor *monitor)
{
    const struct view *view;
    int64_t shortest_ns = 60 * SECOND;

    LIST_FOREACH(view, &monitor->store->views, of_store) {
        if (!view->is_guest)
            shortest_ns = min_i64(shortest_ns, view->shortest_ns);
    }
    return max_i64(shortest_ns, LEAST_GUEST_PATIENCE_NS);
}

/* The most urgent field comes first. Missing ones get any time that is left. */
static void ask_to_collect(struct monitor *monitor, int64_t now_ns, struct request *request)
{
    struct cell *listed[REQUEST_MAX_FIELDS];
    size_t count = 0;

    for (size_t i = 0; i < monitor->store->cell_count && count < REQUEST_MAX_FIELDS; i++) {
        struct cell *cell = monitor->store->cells[i];
        if (cell->source != SOURCE_NVML)
            continue;
        bool is_missing =
            cell->latest.status != STATUS_OK && cell_has_client(cell) && !request->for_recorder;
        if (is_worth_asking(cell) && (cell->due || is_missing)) {
            listed[count++] = cell;
            cell->was_read_for_recorder = cell->due && cell->is_due_for_recorder && !is_missing;
        }
        cell->sent_by_ns = cell->due && is_worth_asking(cell) ? cell->due_by_ns : NEVER;
        cell->due = false;
    }
    qsort(listed, count, sizeof(struct cell *), by_urgency);
    for (size_t i = 0; i < count; i++) {
        request->fields[request->field_count++] = listed[i]->field->id;
        request->guest_count += listed[i]->sent_by_ns >= GUEST_DELAY_NS;
    }
    request->guest_patience_ns = guest_patience_ns(monitor);
    request->read_layout = monitor->mig.layout_is_due;
    request->read_power_samples = monitor->wants_power_samples;
    request->renew_processes = monitor->doubts_processes;
    monitor->mig.layout_is_due = monitor->wants_power_samples = monitor->doubts_processes = false;
    request->list_processes =
        (now_ns >= monitor->list_processes_ns || request->read_power_samples) &&
        !request->driver_is_slow && !is_instance(&monitor->identity) &&
        recorder_view(monitor) != NULL;
    if (request->list_processes)
        monitor->list_processes_ns = store_next_on_grid(monitor->store, SECOND, now_ns);
}

static void opened(struct monitor *monitor, const struct reply *reply, int64_t now_ns)
{
    bool swapped = strcmp(monitor->identity.uuid, reply->gpu.uuid) != 0;

    monitor->identity = reply->gpu;
    if (swapped) {
        monitor->links_seen = 0;
        monitor->lanes[SOURCE_GPM].has_opened = false;
        monitor_forgive(monitor);
    }
    plan_first_collection(monitor, SOURCE_NVML, now_ns);
}

/* They keep their place in the queue. Returns whether there were any. */
static bool ask_again_for_put_off(struct monitor *monitor, const struct reply *reply)
{
    bool any = false;

    for (size_t i = 0; reply->cut_short && i < monitor->store->cell_count; i++) {
        struct cell *cell = monitor->store->cells[i];
        if (cell->source == SOURCE_NVML && cell->sent_by_ns != NEVER &&
            cell->field->id != reply->given_up && !cell->was_read_for_recorder) {
            cell_ask(cell, cell->sent_by_ns);
            any = true;
        }
    }
    return any;
}

static bool collected(struct monitor *monitor, const struct reply *reply)
{
    if (reply->gpu.uuid[0] != '\0')
        monitor->identity = reply->gpu;
    return ask_again_for_put_off(monitor, reply);
}

/* A slow driver has no time for a field that has never worked. */
static int64_t refused_until_ns(const struct monitor *monitor, const struct cell *cell,
                                const struct reason *why, int64_t usual_ns, int64_t now_ns)
{
    bool is_slow = now_ns - monitor->lanes[SOURCE_NVML].sent_ns >= SLOW_ROUND_NS;

    (void)why;
    return is_slow && !cell->has_worked ? now_ns + LONGEST_REFUSAL_NS : usual_ns;
}

const struct source_policy nvml_policy = {
    .is_always_used = is_always_used,
    .has_work = has_work,
    .ask_to_collect = ask_to_collect,
    .opened = opened,
    .collected = collected,
    .refused_until_ns = refused_until_ns,
};
