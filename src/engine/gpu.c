/* Carries one GPU's decisions to its workers, and their answers back. */
#include "base/clock.h"
#include "base/log.h"
#include "engine/internal.h"

#include <stdlib.h>

static void on_note(void *context, const struct note *note)
{
    struct gpu *gpu = context;

    if (note->what == HAPPENED_MISSING && note->why->status == STATUS_UNSUPPORTED &&
        field_is_only_background(gpu->engine, note->field))
        return;
    journal_add_note(&gpu->journal, note, &gpu->monitor.identity);
}

static bool derive(void *context, const struct field *field, struct reading *out)
{
    const struct gpu *gpu = context;
    const struct engine_observer *observer = &gpu->engine->observer;

    return observer->derive != NULL && observer->derive(gpu, field, out);
}

void gpu_start(struct gpu *gpu, const struct monitor_settings *settings, unsigned nvml_index)
{
    gpu->monitor.context = gpu;
    monitor_init(&gpu->monitor, settings, nvml_index, gpu->engine->epoch_ns);
    gpu->monitor.store->budget = &gpu->engine->history_budget;
    gpu->monitor.store->derive = derive;
    gpu->monitor.store->context = gpu;
    gpu->supervised = (struct supervised){.gpu_id = gpu->id,
                                          .slot = gpu->slot,
                                          .whole = &gpu_physical(gpu)->supervised,
                                          .monitor = &gpu->monitor,
                                          .context = gpu};
    supervisor_enrol(&gpu->engine->supervisor, &gpu->supervised);
}

struct gpu *gpu_new(struct engine *engine, unsigned id, unsigned nvml_index)
{
    struct gpu *gpu = xcalloc(1, sizeof(*gpu));

    gpu->id = gpu->slot = gpu->journal.gpu = id;
    gpu->engine = engine;
    gpu->entity = (struct entity){
        .ref = {ENTITY_GPU, id}, .number = id, .gpu = gpu, .uuid = gpu->monitor.identity.uuid};
    gpu->monitor.on_note = on_note;
    gpu_start(gpu, &engine->settings.monitor, nvml_index);
    entities_renew(gpu);
    return gpu;
}

void gpu_free(struct gpu *gpu)
{
    struct watch *watch;

    if (gpu->parent == NULL)
        OBSERVE(gpu->engine, on_removal, gpu);
    LIST_FOREACH(watch, &gpu->engine->watches, siblings)
        watch_uncover(watch, gpu);
    entities_clear(gpu);
    supervisor_withdraw(&gpu->supervised);
    monitor_clear(&gpu->monitor);
    journal_clear(&gpu->journal);
    free(gpu->recent);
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
        bool fit = peer != NULL && peer != gpu && !peer->supervised.isolated[WORKER_NVML] &&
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
        if (field_is_of_peers(request->fields[i]))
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
            placement_renew(&gpu->supervised, source, now_ns);
            continue;
        }
        request.lane = lane_number(gpu->slot, source);
        if (asks_about_peers(&request))
            list_peers(gpu, &request);
        placement_send(&gpu->supervised, source, &request, now_ns);
    }
}

const struct lane *gpu_is_unresponsive(const struct gpu *gpu)
{
    for (const struct gpu *part = gpu; part != NULL; part = gpu_next_part(gpu, part)) {
        for (enum source source = 0; source < SOURCE_COUNT; source++) {
            const struct lane *lane = &part->monitor.lanes[source];
            if (lane->in_use && lane_is_blamed(lane))
                return lane;
        }
    }
    return NULL;
}

void gpu_advance(struct gpu *gpu, int64_t now_ns)
{
    blame_overdue_lanes(&gpu->supervised, now_ns);
    instances_follow(gpu);
    monitor_tick(&gpu->monitor, now_ns);
    /* Profiling first: it asks for the utilisation, which then goes in the same device round. */
    for (enum source source = SOURCE_COUNT; source-- > 0;)
        drive_lane(gpu, source, now_ns);
    OBSERVE(gpu->engine, on_change, gpu_physical(gpu));
    gpu->wake_ns =
        min_i64(monitor_wake_ns(&gpu->monitor), blame_deadline_ns(&gpu->supervised, now_ns));
    gpu->engine->generation++;
}

void engine_note_xid(struct gpu *gpu, const struct xid *xid, bool counted, bool grave)
{
    journal_add_xid(&gpu->journal, xid, counted, grave);
    FOR_EACH_PART(part, gpu) {
        if (counted)
            monitor_alert(&part->monitor, clock_now_ns());
        gpu_touch(part);
    }
}

static void keep_processes(struct gpu *gpu, const struct reply *reply)
{
    for (size_t i = 0; i < reply->count; i++) {
        if (reply->measurements[i].field_id == FIELD_PROCESSES)
            gpu->processes = reply->processes;
    }
}

void engine_ask_for_power_samples(struct gpu *gpu)
{
    gpu->monitor.wants_power_samples = true;
    gpu_touch(gpu);
}

void engine_renew_processes(struct gpu *gpu)
{
    gpu->monitor.doubts_processes = true;
}

static void keep_recent(struct gpu *gpu, const struct reply *reply, int64_t now_ns)
{
    if (gpu->recent == NULL && (reply->lists_processes || reply->power.count > 0))
        gpu->recent = xcalloc(1, sizeof(*gpu->recent));
    if (reply->lists_processes) {
        gpu->recent->processes = reply->processes;
        gpu->recent->processes_ns = now_ns;
    }
    if (reply->power.count > 0) {
        gpu->recent->power = reply->power;
        gpu->recent->power_ns = now_ns;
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

bool gpu_take_reply(struct gpu *gpu, enum source source, const struct reply *reply)
{
    int64_t now_ns = clock_now_ns();
    enum lane_phase phase = gpu->monitor.lanes[source].phase;
    uint32_t links_seen = gpu->monitor.links_seen;

    if (source_rows[source].is_device && gpu->parent == NULL && reply->gpu.uuid[0] != '\0' &&
        !discovery_accept(gpu, &reply->gpu))
        return false;
    /* An Xid has happened even if the request that brings it has been given up. */
    for (size_t i = 0; i < reply->xid_count; i++) {
        const struct xid xid = {.origin = XID_FROM_NVML,
                                .code = reply->xids[i].code,
                                .in_instance = gpu->monitor.mig.on &&
                                               reply->xids[i].instance <= XID_MAX_INSTANCE,
                                .instance = reply->xids[i].instance,
                                .at_ns = now_ns,
                                .wall_ns = clock_wall_ns()};
        OBSERVE(gpu->engine, on_xid, gpu_physical(gpu), &xid);
    }
    log_answer(gpu, source, reply, now_ns);
    if (!monitor_take_reply(&gpu->monitor, source, reply, now_ns))
        return false;
    /* Its handle has died: one that is made anew can have the same UUID. */
    if (gpu->parent != NULL && source_rows[source].is_device && phase == LANE_COLLECTING &&
        reply->why.status == STATUS_PENDING)
        gpu->made_after_ns = gpu->monitor.lanes[source].success_ns;
    if (source_rows[source].is_device && gpu->parent == NULL)
        instances_take_layout(gpu, &reply->layout);
    if (gpu->monitor.links_seen != links_seen)
        entities_renew(gpu_physical(gpu));
    keep_processes(gpu, reply);
    keep_recent(gpu, reply, now_ns);
    if (gpu->parent == NULL)
        OBSERVE(gpu->engine, on_reply, gpu, source, reply);
    gpu_touch(gpu);
    return true;
}

bool gpu_source_is_up(const struct gpu *gpu, enum source source)
{
    const struct lane *lane = &gpu->monitor.lanes[source];

    return lane->wanted && lane->failure == NULL && lane->success_ns != 0;
}
