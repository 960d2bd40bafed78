#include "outputs/status/status.h"

#include "base/clock.h"
#include "codec/json_text.h"
#include "outputs/status/health_json.h"
#include "outputs/status/reason_json.h"

#include <limits.h>

enum {
    STATUS_FORMAT = 1,
    MAX_LISTED_WORKERS = 4 * MAX_GPUS,
};

const char *hold_name(enum hold hold)
{
    static const char *const names[] = {
        [HOLD_NONE] = "none", [HOLD_PAUSED] = "paused", [HOLD_RELEASED] = "released"};

    return names[hold];
}

static const char *source_or_null(enum source source)
{
    return source == SOURCE_COUNT ? NULL : source_name(source);
}

/* NULL for a field whose status is all there is to show. */
static json_t *value_json(const struct field *field, const struct reading *reading)
{
    if (field->kind == KIND_DERIVED && (field->id != FIELD_XID || reading->value.integer == 0))
        return NULL;
    if (field->type == TYPE_TEXT)
        return json_text(reading->value.text);
    if (field->kind == KIND_MEAN || field->type == TYPE_REAL)
        return json_real(reading_number(field, reading));
    return json_integer(reading->value.integer);
}

json_t *status_field_json(const struct gpu *gpu, const struct field *field,
                          const struct reading *reading)
{
    const struct cell *cell = store_find(&gpu->monitor.store, field->id);
    enum source source = cell != NULL ? cell_source(cell) : SOURCE_COUNT;
    char name[FIELD_NAME_SIZE];

    field_familiar_name(field, name);
    json_t *json =
        json_pack("{si so ss ss?}", "id", (int)field->id, "name", json_text(name), "status",
                  status_name(reading->status), "source", source_or_null(source));
    if (reading->status != STATUS_OK) {
        json_object_set_new(json, "reason", reason_json(reading->why, source, gpu, field));
        return json;
    }
    json_t *value = value_json(field, reading);
    if (value != NULL) {
        json_object_set_new(json, "value", value);
        json_object_set_new(json, "age_seconds", seconds_json(clock_now_ns() - reading->at_ns));
    }
    return json;
}

static json_t *fields_json(const struct gpu *gpu, const struct view *view)
{
    json_t *fields = json_array();

    for (size_t i = 0; view != NULL && i < view_shown(view); i++) {
        const struct view_entry *entry = view_at(view, i);
        const struct field *field = entry_field(entry);
        if (field == &processes_field || (gpu->parent != NULL && !field_is_per_instance(field)))
            continue;
        struct reading reading = gpu_read(gpu, entry);
        json_array_append_new(fields, status_field_json(gpu, field, &reading));
    }
    return fields;
}

static json_t *process_list_json(const struct process_list *processes)
{
    json_t *list = json_array();

    for (size_t i = 0; i < processes->count; i++) {
        const struct gpu_process *process = &processes->items[i];
        json_int_t bytes = process->memory_bytes;
        json_array_append_new(list, json_pack("{sI so so?}", "pid", (json_int_t)process->pid,
                                              "name", json_text(process->name), "memory_bytes",
                                              bytes >= 0 ? json_integer(bytes) : NULL));
    }
    return list;
}

/* NULL unless the view asks for them. */
static json_t *processes_json(const struct gpu *gpu, const struct view *view)
{
    for (size_t i = 0; view != NULL && i < view_shown(view); i++) {
        const struct reading *reading = entry_reading(view_at(view, i));
        if (entry_field(view_at(view, i)) != &processes_field)
            continue;
        if (reading->status != STATUS_OK)
            return json_pack("{ss so}", "status", status_name(reading->status), "reason",
                             reason_json(reading->why, SOURCE_NVML, gpu, &processes_field));
        return json_pack("{ss si so}", "status", status_name(STATUS_OK), "count",
                         (int)gpu->processes.total, "list", process_list_json(&gpu->processes));
    }
    return NULL;
}

static json_t *source_json(const struct gpu *gpu, enum source source)
{
    const struct lane *lane = &gpu->monitor.lanes[source];
    const struct reason *why = monitor_obstacle(&gpu->monitor, source);
    json_t *json = json_pack("{sb sI sI}", "up", gpu_source_is_up(gpu, source), "restarts",
                             (json_int_t)lane->restarts, "dropped", (json_int_t)lane->dropped);

    if (source == SOURCE_PM)
        json_object_set_new(json, "sets", json_integer(gpu->monitor.pm.set_count));
    if (why != NULL)
        json_object_set_new(json, "reason", reason_json(why, source, gpu, NULL));
    return json;
}

static json_t *sources_json(const struct gpu *gpu)
{
    json_t *sources = json_object();

    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        if (gpu->monitor.lanes[source].in_use)
            json_object_set_new(sources, source_name(source), source_json(gpu, source));
    }
    return sources;
}

static json_t *event_json(const struct journal_entry *entry)
{
    json_t *json = json_pack("{so ss ss? so}", "time", seconds_json(entry->wall_ns), "kind",
                             happening_name(entry->what), "source", source_or_null(entry->source),
                             "text", json_text(entry->text));

    if (entry->status != STATUS_OK)
        json_object_set_new(json, "status", json_string(status_name(entry->status)));
    if (entry->what == HAPPENED_XID) {
        json_object_set_new(json, "xid", json_integer(entry->xid));
        json_object_set_new(json, "count", json_integer((json_int_t)entry->count));
    }
    return json;
}

static json_t *events_json(const struct gpu *gpu)
{
    json_t *events = json_array();

    for (size_t i = 0; i < journal_count(&gpu->journal); i++)
        json_array_append_new(events, event_json(journal_at(&gpu->journal, i)));
    return events;
}

static json_t *gpu_json(const struct gpu *gpu, const struct view *view)
{
    const struct monitor *monitor = &gpu->monitor;
    unsigned architecture = monitor->identity.architecture;
    bool is_known = monitor_is_identified(monitor) && architecture != UINT_MAX;
    struct health_report report;

    health_of_gpu(gpu, &report);
    return json_pack(
        "{si so? so so so so ss so so so so so}", "gpu", (int)gpu->id, "architecture",
        is_known ? json_integer(architecture) : NULL, "uuid", json_text(monitor->identity.uuid),
        "name", json_text(monitor->identity.name), "bus_id", json_text(monitor->identity.bus_id),
        "chip", json_text(monitor->pm.chip), "hold", hold_name(monitor->hold), "health",
        health_json(&report, gpu), "sources", sources_json(gpu), "fields", fields_json(gpu, view),
        "xids", xids_json(health_xids(gpu), &report), "events", events_json(gpu));
}

static json_t *instances_json(const struct gpu *gpu, const struct watch *watch)
{
    json_t *instances = json_array();

    for (unsigned i = 0; i < gpu->instance_count; i++) {
        const struct gpu *instance = gpu->instances[i];
        const struct instance *facts = &instance->monitor.identity.instance;
        const struct view *view = watch != NULL ? watch_view(watch, instance) : NULL;
        json_array_append_new(instances,
                              json_pack("{sI sI so so so so}", "instance", (json_int_t)facts->id,
                                        "entity", (json_int_t)instance->entity.ref.id, "profile",
                                        json_text(facts->profile), "uuid", json_text(facts->uuid),
                                        "sources", sources_json(instance), "fields",
                                        fields_json(instance, view)));
    }
    return instances;
}

static json_t *driver_json(const struct engine *engine)
{
    const struct driver_state *driver = engine_driver(engine);
    const char *kernel_log =
        health_reads_kernel_log(engine) ? engine_settings(engine)->kernel_log : NULL;
    json_t *json = json_pack("{so so so}", "version", json_text(driver->version), "cupti_path",
                             json_text(driver->cupti_path), "kernel_log", json_text(kernel_log));

    if (driver->why != NULL)
        json_object_set_new(json, "reason", reason_json(driver->why, SOURCE_NVML, NULL, NULL));
    return json;
}

static json_t *workers_json(const struct engine *engine)
{
    struct worker_summary workers[MAX_LISTED_WORKERS];
    size_t count = engine_list_workers(engine, workers, ARRAY_LEN(workers));
    json_t *json = json_array();

    for (size_t i = 0; i < count && i < ARRAY_LEN(workers); i++) {
        const struct worker_summary *worker = &workers[i];
        json_array_append_new(json,
                              json_pack("{ss so? so? sb}", "kind", worker_kind_name(worker->kind),
                                        "pid", worker->pid != 0 ? json_integer(worker->pid) : NULL,
                                        "gpu", worker->gpu >= 0 ? json_integer(worker->gpu) : NULL,
                                        "retiring", worker->retiring));
    }
    return json;
}

json_t *status_json(const struct engine *engine, const struct watch *watch)
{
    json_t *gpus = json_array();
    json_t *interval = NULL;

    FOR_EACH_GPU(gpu, engine) {
        const struct view *view = watch != NULL ? watch_view(watch, gpu) : NULL;
        if (view != NULL && interval == NULL)
            interval = seconds_json(view_interval_ns(view));
        json_t *json = gpu_json(gpu, view);
        json_t *processes = processes_json(gpu, view);
        if (processes != NULL)
            json_object_set_new(json, "processes", processes);
        json_object_set_new(json, "instances", instances_json(gpu, watch));
        json_array_append_new(gpus, json);
    }
    return json_pack("{si ss sb so so? so so so so so}", "version", STATUS_FORMAT, "warpgauge",
                     WARPGAUGE_VERSION, "simulated", engine_settings(engine)->simulated, "time",
                     seconds_json(clock_wall_ns()), "interval_seconds", interval, "driver",
                     driver_json(engine), "workers", workers_json(engine), "troubles",
                     troubles_json(), "health", node_health_json(engine), "gpus", gpus);
}
