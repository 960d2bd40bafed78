#include "outputs/status/status.h"

#include "outputs/status/fields.h"
#include "outputs/status/health.h"
#include "outputs/status/reason.h"
#include "services/findings/findings.h"

#include <limits.h>

enum {
    MAX_LISTED_WORKERS = 4 * MAX_GPUS,
};

/* NULL unless the view asks for them. */
static struct doc_processes *describe_processes(struct arena *arena, const struct gpu *gpu,
                                                const struct view *view)
{
    const struct view_entry *entry = NULL;

    for (size_t i = 0; view != NULL && i < view_shown(view); i++) {
        if (entry_field(view_at(view, i)) == &processes_field)
            entry = view_at(view, i);
    }
    if (entry == NULL)
        return NULL;
    struct doc_processes *out = arena_alloc(arena, 1, sizeof(*out));
    out->status = entry_reading(entry)->status;
    if (out->status != STATUS_OK) {
        out->reason =
            describe_reason(arena, entry_reading(entry)->why, SOURCE_NVML, gpu, &processes_field);
        return out;
    }
    out->count = integer_if(true, gpu->processes.total);
    out->list.count = gpu->processes.count;
    out->list.items = arena_alloc(arena, out->list.count, sizeof(struct doc_process));
    for (size_t i = 0; i < out->list.count; i++) {
        const struct gpu_process *process = &gpu->processes.items[i];
        out->list.items[i] =
            (struct doc_process){(unsigned)process->pid, process->name,
                                 integer_if(process->memory_bytes >= 0, process->memory_bytes),
                                 process->only_draws != 0};
    }
    return out;
}

static struct doc_sources describe_sources(struct arena *arena, const struct gpu *gpu)
{
    struct doc_sources sources = {0};

    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        const struct lane *lane = &gpu->monitor.lanes[source];
        if (!lane->in_use)
            continue;
        sources.of[source] = arena_alloc(arena, 1, sizeof(struct doc_source));
        *sources.of[source] = (struct doc_source){
            .up = gpu_source_is_up(gpu, source),
            .restarts = lane->restarts,
            .dropped = lane->dropped,
            .sets = integer_if(source_rows[source].takes_counters, gpu->monitor.pm.set_count),
            .reason =
                describe_reason(arena, monitor_obstacle(&gpu->monitor, source), source, gpu, NULL)};
    }
    return sources;
}

static struct doc_event describe_event(const struct journal_entry *entry)
{
    bool is_xid = entry->what == HAPPENED_XID;

    return (struct doc_event){.time = doc_seconds(entry->wall_ns),
                              .kind = happening_name(entry->what),
                              .source = entry->source,
                              .text = entry->text,
                              .status = entry->status != STATUS_OK ? entry->status : STATUS_COUNT,
                              .xid = integer_if(is_xid, entry->xid),
                              .count = integer_if(is_xid, (int64_t)entry->count)};
}

static doc_findings describe_findings(struct arena *arena, const struct gpu *gpu)
{
    doc_findings findings = {0};

    if (findings_are_judged(gpu->engine))
        ARRAY_START(arena, &findings);
    for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
        if (finding_of(gpu, kind) != NULL)
            *ARRAY_ADD(arena, &findings) = *finding_of(gpu, kind);
    }
    return findings;
}

static const struct view *view_of(const struct watch *watch, const struct gpu *gpu)
{
    return watch != NULL ? watch_view(watch, gpu) : NULL;
}

static struct doc_part describe_part(struct arena *arena, const struct entity *part,
                                     const struct field_choice *choice)
{
    return (struct doc_part){.number = part->number,
                             .entity = part->ref.id,
                             .profile = entity_profile(part),
                             .uuid = entity_uuid(part),
                             .fields = describe_own_fields(arena, part, choice)};
}

static struct doc_instance describe_instance(struct arena *arena, const struct entity *instance,
                                             const struct field_choice *choice)
{
    struct health_report report;

    health_of_entity(instance, &report);
    struct doc_instance out = {.instance = instance->number,
                               .entity = instance->ref.id,
                               .profile = entity_profile(instance),
                               .uuid = entity_uuid(instance),
                               .health = describe_verdict(arena, &report, instance->parent->gpu),
                               .sources = describe_sources(arena, instance->gpu),
                               .findings = describe_findings(arena, instance->gpu),
                               .fields = describe_own_fields(arena, instance, choice)};
    FOR_EACH_CHILD(part, instance)
        *ARRAY_ADD(arena, &out.compute_instances) = describe_part(arena, part, choice);
    return out;
}

static struct doc_gpu describe_gpu(struct arena *arena, const struct gpu *gpu,
                                   const struct field_choice *choice)
{
    const struct monitor *monitor = &gpu->monitor;
    unsigned architecture = monitor->identity.architecture;
    struct health_report report;

    health_of_gpu(gpu, &report);
    struct doc_gpu out = {
        .card = describe_card(arena, gpu, &report),
        .architecture =
            integer_if(monitor_is_identified(monitor) && architecture != UINT_MAX, architecture),
        .chip = monitor->pm.chip,
        .hold = monitor->hold,
        .sources = describe_sources(arena, gpu),
        .findings = describe_findings(arena, gpu),
        .fields = describe_own_fields(arena, &gpu->entity, choice),
        .processes = describe_processes(arena, gpu, view_of(choice->watch, gpu))};
    for (size_t i = 0; i < journal_count(&gpu->journal); i++)
        *ARRAY_ADD(arena, &out.events) = describe_event(journal_at(&gpu->journal, i));
    FOR_EACH_CHILD(part, &gpu->entity) {
        if (part->ref.kind == ENTITY_GPU_INSTANCE)
            *ARRAY_ADD(arena, &out.instances) = describe_instance(arena, part, choice);
        else if (part->ref.kind == ENTITY_LINK)
            *ARRAY_ADD(arena, &out.links) = describe_part(arena, part, choice);
    }
    return out;
}

static struct doc_driver describe_driver(struct arena *arena, const struct engine *engine)
{
    const struct driver_state *driver = engine_driver(engine);

    return (struct doc_driver){
        .version = driver->version,
        .cupti_path = driver->cupti_path,
        .kernel_log = health_reads_kernel_log(engine) ? engine_settings(engine)->kernel_log : "",
        .reason = describe_reason(arena, driver->why, SOURCE_NVML, NULL, NULL)};
}

static void add_workers(struct arena *arena, struct doc_status *status, const struct engine *engine)
{
    struct worker_summary workers[MAX_LISTED_WORKERS];
    size_t count = engine_list_workers(engine, workers, ARRAY_LEN(workers));

    for (size_t i = 0; i < count && i < ARRAY_LEN(workers); i++) {
        const struct worker_summary *worker = &workers[i];
        *ARRAY_ADD(arena, &status->workers) =
            (struct doc_worker){.kind = worker_kind_name(worker->kind),
                                .pid = integer_if(worker->pid != 0, worker->pid),
                                .gpu = integer_if(worker->gpu >= 0, worker->gpu),
                                .retiring = worker->retiring};
    }
}

struct doc_status *describe_status(struct arena *arena, const struct engine *engine,
                                   const struct field_choice *choice)
{
    struct doc_status *status = arena_alloc(arena, 1, sizeof(*status));

    *status = (struct doc_status){.version = STATUS_FORMAT,
                                  .warpgauge = WARPGAUGE_VERSION,
                                  .simulated = engine_settings(engine)->simulated,
                                  .time = doc_seconds(clock_wall_ns()),
                                  .driver = describe_driver(arena, engine),
                                  .troubles = describe_troubles(arena),
                                  .health = describe_node_health(arena, engine)};
    add_workers(arena, status, engine);
    FOR_EACH_GPU(gpu, engine) {
        const struct view *view = view_of(choice->watch, gpu);
        if (view != NULL && !status->interval_seconds.known)
            status->interval_seconds = real_if(true, doc_seconds(view_interval_ns(view)));
        *ARRAY_ADD(arena, &status->gpus) = describe_gpu(arena, gpu, choice);
    }
    return status;
}
