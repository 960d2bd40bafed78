/* Carries one GPU's decisions to its workers, and their answers back. */
#include "base/clock.h"
#include "base/log.h"
#include "engine/internal.h"

#include <stdlib.h>

static bool is_failing_with(const struct gpu *gpu, enum source source, enum status status)
{
    const struct reason *failure = gpu->monitor.lanes[source].failure;

    return failure != NULL && failure->status == status;
}

static void on_note(void *context, const struct note *note)
{
    struct gpu *gpu = context;

    journal_add_note(&gpu->journal, note, &gpu->monitor.identity);
    if (note->what == HAPPENED_RECOVERY && note->source == SOURCE_NVML && note->why != NULL &&
        (note->why->status == STATUS_GPU_LOST || note->why->status == STATUS_NO_DRIVER))
        health_note_reset(gpu->health, clock_now_ns());
}

struct gpu *gpu_new(struct engine *engine, unsigned id, unsigned nvml_index)
{
    struct gpu *gpu = xcalloc(1, sizeof(*gpu));
    struct watch *watch;

    gpu->id = gpu->slot = gpu->entity_id = gpu->journal.gpu = id;
    gpu->engine = engine;
    gpu->health = health_new();
    gpu->xids = xid_ledger_new();
    gpu->monitor.on_note = on_note;
    gpu->monitor.context = gpu;
    monitor_init(&gpu->monitor, &engine->settings.monitor, nvml_index, engine->epoch_ns);
    LIST_FOREACH(watch, &engine->watches, siblings)
        watch_cover(watch, gpu);
    return gpu;
}

void gpu_free(struct gpu *gpu)
{
    struct watch *watch;

    LIST_FOREACH(watch, &gpu->engine->watches, siblings)
        watch_uncover(watch, gpu);
    monitor_clear(&gpu->monitor);
    journal_clear(&gpu->journal);
    if (gpu->parent == NULL) {
        xid_ledger_free(gpu->xids);
        health_free(gpu->health);
    }
    free(gpu);
}

void gpu_touch(struct gpu *gpu)
{
    gpu->wake_ns = 0;
    engine_wake(gpu->engine);
}

/* Asking about a peer opens it, and would share in its trouble. */
static void list_peers(const struct gpu *gpu, struct request *request)
{
    for (unsigned id = 0; id < MAX_GPUS; id++) {
        const struct gpu *peer = gpu->engine->gpus[id];
        bool fit = peer != NULL && peer != gpu && !peer->isolated[WORKER_NVML] &&
                   peer->monitor.lanes[SOURCE_NVML].has_opened &&
                   monitor_obstacle(&peer->monitor, SOURCE_NVML) == NULL;
        bool opening = peer != NULL && !peer->monitor.lanes[SOURCE_NVML].has_opened &&
                       monitor_obstacle(&peer->monitor, SOURCE_NVML) == NULL;
        request->peers[id] = (int16_t)(fit       ? (int)peer->monitor.identity.index
                                       : opening ? PEER_OPENING
                                                 : PEER_UNFIT);
    }
}

static bool asks_about_peers(const struct request *request)
{
    for (size_t i = 0; i < request->field_count; i++) {
        if (request->fields[i] == FIELD_EXP_P2P || request->fields[i] == FIELD_NVLINK_PEERS)
            return true;
    }
    return false;
}

static void drive_lane(struct gpu *gpu, enum source source, int64_t now_ns)
{
    struct request request;
    enum action action;

    while ((action = monitor_next(&gpu->monitor, source, now_ns, &request)) != ACTION_NONE) {
        if (action == ACTION_NEW_WORKER) {
            placement_renew(gpu, source);
            continue;
        }
        request.lane = lane_number(gpu->slot, source);
        if (asks_about_peers(&request))
            list_peers(gpu, &request);
        placement_send(gpu, source, &request);
    }
}

static void judge_lanes(struct gpu *gpu)
{
    bool unresponsive = false;

    FOR_EACH_PART(part, gpu) {
        for (enum source source = 0; source < SOURCE_COUNT; source++)
            unresponsive |= part->monitor.lanes[source].in_use &&
                            (is_failing_with(part, source, STATUS_HUNG) ||
                             is_failing_with(part, source, STATUS_CRASHED));
    }
    health_note_lost(gpu->health, is_failing_with(gpu, SOURCE_NVML, STATUS_GPU_LOST));
    health_note_driverless(gpu->health, is_failing_with(gpu, SOURCE_NVML, STATUS_NO_DRIVER));
    health_note_unresponsive(gpu->health, unresponsive);
}

void gpu_advance(struct gpu *gpu, int64_t now_ns)
{
    blame_overdue_lanes(gpu, now_ns);
    instances_follow(gpu);
    monitor_tick(&gpu->monitor, now_ns);
    /* Profiling first: it asks for the utilisation, which then goes in the same device round. */
    for (enum source source = SOURCE_COUNT; source-- > 0;)
        drive_lane(gpu, source, now_ns);
    judge_lanes(gpu_physical(gpu));
    gpu->wake_ns = min_i64(monitor_wake_ns(&gpu->monitor), blame_deadline_ns(gpu));
    gpu->engine->generation++;
}

void gpu_take_xid(struct gpu *gpu, const struct xid *xid)
{
    bool counted = xid_ledger_add(gpu->xids, xid);

    health_note_xid(gpu->health, xid);
    journal_add_xid(&gpu->journal, xid, counted);
    FOR_EACH_PART(part, gpu) {
        if (counted)
            monitor_alert(&part->monitor, xid->at_ns);
        gpu_touch(part);
    }
}

static void inform_health(struct gpu *gpu, const struct reply *reply, int64_t now_ns)
{
    for (size_t i = 0; i < reply->count; i++) {
        const struct measurement *measurement = &reply->measurements[i];
        const struct cell *cell = store_find(&gpu->monitor.store, measurement->field_id);
        if (cell == NULL || !cell_is_watched(cell))
            continue;
        if (measurement->why.status != STATUS_OK)
            health_note_missing(gpu->health, cell->field->id, measurement->why.status);
        else if (cell->latest.status == STATUS_OK)
            health_note_value(gpu->health, cell->field->id,
                              reading_number(cell->field, &cell->latest), now_ns);
    }
}

static void keep_processes(struct gpu *gpu, const struct reply *reply)
{
    for (size_t i = 0; i < reply->count; i++) {
        if (reply->measurements[i].field_id == FIELD_PROCESSES)
            gpu->processes = reply->processes;
    }
}

static void log_answer(const struct gpu *gpu, enum source source, const struct reply *reply,
                       int64_t now_ns)
{
    const struct lane *lane = &gpu->monitor.lanes[source];

    if (reply->kind == REPLY_DONE && reply->serial == lane->serial)
        log_debug("GPU %u: %s %s took %.1f ms: %s", gpu->id,
                  lane->phase == LANE_OPENING   ? "opening"
                  : lane->phase == LANE_CLOSING ? "closing"
                                                : "collecting from",
                  source_name(source), (double)(now_ns - lane->sent_ns) / MS,
                  status_name(reply->why.status));
}

void gpu_take_reply(struct gpu *gpu, enum source source, const struct reply *reply)
{
    int64_t now_ns = clock_now_ns();
    enum lane_phase phase = gpu->monitor.lanes[source].phase;

    if (source == SOURCE_NVML && gpu->parent == NULL && reply->gpu.bus_id[0] != '\0' &&
        !discovery_accept(gpu, &reply->gpu))
        return;
    /* An Xid has happened even if the request that brings it has been given up. */
    for (size_t i = 0; i < reply->xid_count; i++)
        gpu_take_xid(gpu_physical(gpu), &(struct xid){.origin = XID_FROM_NVML,
                                                      .code = reply->xids[i],
                                                      .at_ns = now_ns,
                                                      .wall_ns = clock_wall_ns()});
    log_answer(gpu, source, reply, now_ns);
    if (!monitor_take_reply(&gpu->monitor, source, reply, now_ns))
        return;
    if (phase == LANE_COLLECTING)
        gpu->hangs[source] = 0;
    if (source == SOURCE_NVML && gpu->parent == NULL) {
        inform_health(gpu, reply, now_ns);
        instances_take_layout(gpu, &reply->layout);
    }
    keep_processes(gpu, reply);
    gpu_touch(gpu);
}

static struct reading status_only(const struct reason *why, enum source source)
{
    return (struct reading){why ? why->status : STATUS_OK, why, source, clock_now_ns(), {0}};
}

/* Xids come two ways, and one is enough. One that has been seen stays true whatever follows. */
static struct reading read_xids(const struct gpu *gpu, bool latest_only)
{
    const struct xid *latest = xid_ledger_latest(gpu->xids);
    bool known = gpu->engine->driver.reads_kernel_log || (latest_only && latest != NULL);
    struct reading reading =
        status_only(known ? NULL : monitor_obstacle(&gpu->monitor, SOURCE_EVENTS), SOURCE_EVENTS);

    reading.value.integer = latest != NULL ? latest->code : 0;
    return reading;
}

const struct reason *gpu_why_unjudged(const struct gpu *gpu)
{
    const struct reason *why = monitor_obstacle(&gpu->monitor, SOURCE_NVML);
    struct health_report report;

    if (gpu_source_is_up(gpu, SOURCE_NVML))
        return NULL;
    health_evaluate(gpu->health, clock_now_ns(), &report);
    if (report.level != HEALTH_WELL)
        return NULL;
    return why != NULL ? why : reason_of(STATUS_PENDING, "not measured yet");
}

struct reading gpu_read(const struct gpu *gpu, const struct view_entry *entry)
{
    const struct cell *clock_events;

    switch (entry->cell->field->id) {
    case FIELD_XID:
    case FIELD_EXP_XID_COUNT:
        return read_xids(gpu, entry->cell->field->id == FIELD_XID);
    case FIELD_EXP_HEALTH:
        return status_only(gpu_why_unjudged(gpu), SOURCE_NVML);
    case FIELD_EXP_CLOCK_EVENTS:
        clock_events = store_find(&gpu->monitor.store, FIELD_CLOCK_EVENTS);
        return clock_events != NULL ? clock_events->latest : entry->reading;
    default:
        return entry->reading;
    }
}

bool gpu_source_is_up(const struct gpu *gpu, enum source source)
{
    const struct lane *lane = &gpu->monitor.lanes[source];

    return lane->wanted && lane->failure == NULL && lane->success_ns != 0;
}
