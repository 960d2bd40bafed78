#include "model/documents/status.h"

#include "codec/documents.h"
#include "codec/schema.h"

/* clang-format off */
static const struct schema field_schema = SCHEMA(
    {VALUE(struct doc_field, id)},
    {VALUE(struct doc_field, name), .omit = true},
    {ENUM(struct doc_field, status, status_names), .required = true},
    {ENUM(struct doc_field, source, source_names)},
    {VALUE(struct doc_field, value), .omit = true},
    {VALUE(struct doc_field, age_seconds), .omit = true},
    {ENUM(struct doc_field, of, entity_kind_names), .omit = true},
    {POINTER(struct doc_field, reason, reason_schema), .omit = true});

static const struct schema source_schema = SCHEMA(
    {VALUE(struct doc_source, up)},
    {VALUE(struct doc_source, restarts)},
    {VALUE(struct doc_source, dropped)},
    {VALUE(struct doc_source, sets), .omit = true},
    {POINTER(struct doc_source, reason, reason_schema), .omit = true});

static const struct schema process_schema = SCHEMA(
    {VALUE(struct doc_process, pid)},
    {VALUE(struct doc_process, name)},
    {VALUE(struct doc_process, memory_bytes)},
    {VALUE(struct doc_process, graphics_only), .omit = true});

static const struct schema processes_schema = SCHEMA(
    {ENUM(struct doc_processes, status, status_names), .required = true},
    {POINTER(struct doc_processes, reason, reason_schema), .omit = true},
    {VALUE(struct doc_processes, count), .omit = true},
    {OBJECTS(struct doc_processes, list, process_schema), .omit = true});

static const struct schema event_schema = SCHEMA(
    {VALUE(struct doc_event, time)},
    {VALUE(struct doc_event, kind)},
    {ENUM(struct doc_event, source, source_names)},
    {VALUE(struct doc_event, text)},
    {ENUM(struct doc_event, status, status_names), .omit = true},
    {VALUE(struct doc_event, xid), .omit = true},
    {VALUE(struct doc_event, count), .omit = true});
/* clang-format on */

static json_t *encode_sources(const struct member *member, const void *value)
{
    const struct doc_sources *sources = value;
    json_t *json = json_object();

    (void)member;
    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        if (sources->of[source] != NULL)
            json_object_set_new(json, source_name(source),
                                schema_encode(&source_schema, sources->of[source]));
    }
    return json;
}

static bool decode_sources(const struct member *member, const json_t *json, void *value,
                           struct decoder *decoder)
{
    struct doc_sources *sources = value;

    (void)member;
    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        const json_t *state = json_object_get(json, source_name(source));
        if (state == NULL)
            continue;
        sources->of[source] = arena_alloc(decoder->arena, 1, sizeof(struct doc_source));
        if (!schema_decode(&source_schema, state, sources->of[source], decoder))
            return false;
    }
    return json_is_object(json);
}

static const struct value_type type_sources = {encode_sources, decode_sources, "an object",
                                               "objects",      false,          false};

/* clang-format off */
static const struct schema compute_instance_schema = SCHEMA(
    {VALUE(struct doc_part, number), .key = "instance"},
    {VALUE(struct doc_part, entity)},
    {VALUE(struct doc_part, profile)},
    {VALUE(struct doc_part, uuid)},
    {OBJECTS(struct doc_part, fields, field_schema)});

static const struct schema link_schema = SCHEMA(
    {VALUE(struct doc_part, number), .key = "link"},
    {VALUE(struct doc_part, entity)},
    {OBJECTS(struct doc_part, fields, field_schema)});

const struct schema gpu_finding_schema = SCHEMA(
    {VALUE(struct doc_finding, kind)},
    {VALUE(struct doc_finding, text)},
    {VALUE(struct doc_finding, evidence)},
    {VALUE(struct doc_finding, remedy)},
    {VALUE(struct doc_finding, seconds)},
    {VALUE(struct doc_finding, cause), .omit = true},
    {VALUE(struct doc_finding, measure), .omit = true},
    {VALUE(struct doc_finding, lag), .omit = true},
    {VALUE(struct doc_finding, peers), .omit = true});

const struct schema holder_schema = SCHEMA(
    {VALUE(struct doc_holder, pod), .omit = true},
    {VALUE(struct doc_holder, namespace), .omit = true},
    {VALUE(struct doc_holder, container), .omit = true},
    {VALUE(struct doc_holder, job), .omit = true});

static const struct schema instance_schema = SCHEMA(
    {VALUE(struct doc_instance, instance)},
    {VALUE(struct doc_instance, entity)},
    {VALUE(struct doc_instance, profile)},
    {VALUE(struct doc_instance, uuid)},
    {CUSTOM(struct doc_instance, sources, &type_sources)},
    {OBJECTS(struct doc_instance, fields, field_schema)},
    {OBJECT(struct doc_instance, health, verdict_schema)},
    {OBJECTS(struct doc_instance, findings, gpu_finding_schema), .omit = true},
    {OBJECTS(struct doc_instance, holders, holder_schema), .omit = true},
    {OBJECTS(struct doc_instance, compute_instances, compute_instance_schema)});

static const struct schema gpu_schema = SCHEMA(
    {MERGED(struct doc_gpu, card, card_schema)},
    {VALUE(struct doc_gpu, architecture)},
    {VALUE(struct doc_gpu, chip)},
    {ENUM(struct doc_gpu, hold, hold_names), .required = true},
    {CUSTOM(struct doc_gpu, sources, &type_sources)},
    {OBJECTS(struct doc_gpu, fields, field_schema)},
    {OBJECTS(struct doc_gpu, events, event_schema)},
    {OBJECTS(struct doc_gpu, findings, gpu_finding_schema), .omit = true},
    {OBJECTS(struct doc_gpu, holders, holder_schema), .omit = true},
    {POINTER(struct doc_gpu, processes, processes_schema), .omit = true},
    {OBJECTS(struct doc_gpu, instances, instance_schema)},
    {OBJECTS(struct doc_gpu, links, link_schema)},
    {VALUE(struct doc_gpu, verdict), .omit = true});

static const struct schema driver_schema = SCHEMA(
    {VALUE(struct doc_driver, version)},
    {VALUE(struct doc_driver, cupti_path)},
    {VALUE(struct doc_driver, kernel_log)},
    {POINTER(struct doc_driver, reason, reason_schema), .omit = true});

static const struct schema worker_schema = SCHEMA(
    {VALUE(struct doc_worker, kind)},
    {VALUE(struct doc_worker, pid)},
    {VALUE(struct doc_worker, gpu)},
    {VALUE(struct doc_worker, retiring)});

const struct schema status_schema = SCHEMA(
    {VALUE(struct doc_status, version)},
    {VALUE(struct doc_status, warpgauge)},
    {VALUE(struct doc_status, simulated)},
    {VALUE(struct doc_status, time)},
    {VALUE(struct doc_status, interval_seconds)},
    {OBJECT(struct doc_status, driver, driver_schema)},
    {OBJECTS(struct doc_status, workers, worker_schema)},
    {OBJECTS(struct doc_status, troubles, trouble_schema)},
    {OBJECT(struct doc_status, health, node_health_schema)},
    {OBJECTS(struct doc_status, gpus, gpu_schema)},
    {VALUE(struct doc_status, verdict), .omit = true});

const struct schema live_schema = SCHEMA(
    {MERGED(struct doc_live, status, status_schema)},
    {VALUE(struct doc_live, process_names)});

static const struct schema entity_readings_schema = SCHEMA(
    {MERGED(struct doc_entity_readings, entity, entity_ref_schema)},
    {VALUE(struct doc_entity_readings, uuid), .omit = true},
    {OBJECTS(struct doc_entity_readings, fields, field_schema)});

const struct schema readings_schema = SCHEMA(
    {VALUE(struct doc_readings, time)},
    {OBJECTS(struct doc_readings, entities, entity_readings_schema)});
/* clang-format on */
