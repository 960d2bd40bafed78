#include "codec/job.h"

#include "codec/documents.h"
#include "model/documents/job.h"

/* clang-format off */
static const struct schema process_schema = SCHEMA(
    {VALUE(struct doc_job_process, pid)},
    {VALUE(struct doc_job_process, name)},
    {VALUE(struct doc_job_process, peak_memory_bytes)},
    {VALUE(struct doc_job_process, first_seen)},
    {VALUE(struct doc_job_process, last_seen)});
const struct schema job_processes_schema = SCHEMA(
    {VALUE(struct doc_job_processes, complete)},
    {OBJECTS(struct doc_job_processes, list, process_schema), .most = JOB_MAX_PROCESSES});

static const struct schema xid_schema = SCHEMA(
    {VALUE(struct doc_job_xid, code)},
    {VALUE(struct doc_job_xid, at)});
const struct schema job_xids_schema = SCHEMA(
    {VALUE(struct doc_job_xids, count)},
    {OBJECTS(struct doc_job_xids, list, xid_schema), .most = JOB_MAX_XIDS},
    {VALUE(struct doc_job_xids, unwatched_seconds), .omit = true});

static const struct schema incident_schema = SCHEMA(
    {ENUM(struct doc_job_incident, level, health_level_names), .required = true},
    {VALUE(struct doc_job_incident, system)},
    {VALUE(struct doc_job_incident, code)},
    {VALUE(struct doc_job_incident, text)},
    {VALUE(struct doc_job_incident, at)});
const struct schema job_health_schema = SCHEMA(
    {ENUM(struct doc_job_health, level, health_level_names), .required = true},
    {OBJECTS(struct doc_job_health, incidents, incident_schema), .most = JOB_MAX_INCIDENTS},
    {VALUE(struct doc_job_health, unknown_seconds), .omit = true},
    {VALUE(struct doc_job_health, measured_share), .omit = true});

const struct schema job_finding_schema = SCHEMA(
    {MERGED(struct doc_job_finding, finding, gpu_finding_schema)},
    {VALUE(struct doc_job_finding, at)});

#define NUMBER(field) {VALUE(struct doc_measure, field)}
#define MEASURE(...) SCHEMA(__VA_ARGS__, NUMBER(measured_share))
static const struct schema measure_schemas[] = {
    [MEASURE_GAUGE] = MEASURE(NUMBER(gauge.mean), NUMBER(gauge.min), NUMBER(gauge.max)),
    [MEASURE_PROFILING] = MEASURE(NUMBER(gauge.mean), NUMBER(gauge.min), NUMBER(gauge.max)),
    [MEASURE_ENERGY] = MEASURE(NUMBER(energy.joules), NUMBER(energy.counter_seconds),
                               NUMBER(energy.integrated_seconds), NUMBER(energy.unaccounted_seconds)),
    [MEASURE_ERRORS] = MEASURE(NUMBER(errors.count)),
    [MEASURE_THROTTLING] = MEASURE(NUMBER(throttling.seconds), NUMBER(throttling.share)),
    [MEASURE_PROCESSES] = MEASURE({MERGED(struct doc_measure, processes, job_processes_schema)}),
    [MEASURE_XIDS] = MEASURE({MERGED(struct doc_measure, xids, job_xids_schema)}),
};
/* clang-format on */

/* The table of a report's measures has no one schema: each has that of its kind. */
static struct member row_of(const struct member *table, size_t row)
{
    return (struct member){.size = table->size,
                           .type = &type_object,
                           .holding = HELD_BY_POINTER,
                           .schema = table->schema != NULL ? table->schema
                                                           : &measure_schemas[measures[row].kind]};
}

static json_t *encode_by_measure(const struct member *member, const void *value)
{
    json_t *object = json_object();

    for (size_t row = 0; row < MEASURE_ROWS; row++) {
        struct member item = row_of(member, row);
        json_t *json = member_encode(&item, (const char *)value + row * sizeof(void *));
        if (json != NULL)
            json_object_set_new_nocheck(object, measures[row].key, json);
    }
    return object;
}

static bool decode_by_measure(const struct member *member, const json_t *json, void *value,
                              struct decoder *decoder)
{
    for (size_t row = 0; row < MEASURE_ROWS; row++) {
        struct member item = row_of(member, row);
        if (!member_decode(&item, json_object_get(json, measures[row].key),
                           (char *)value + row * sizeof(void *), decoder))
            return false;
    }
    return json == NULL || json_is_object(json);
}

const struct value_type type_by_measure = {
    encode_by_measure, decode_by_measure, "an object of measures", NULL, true, false};

static const struct member measure_table = {.size = sizeof(struct doc_measure)};

/* A measure that is missing is null. One that an earlier release did not know stays out. */
static json_t *encode_measures(const struct member *member, const void *value)
{
    const struct doc_usage *usage = value;
    json_t *object = json_object();

    (void)member;
    for (size_t row = 0; row < MEASURE_ROWS; row++) {
        if (usage->measures[row] != NULL || usage->missing[row] != NULL)
            json_object_set_new_nocheck(object, measures[row].key, json_null());
    }
    json_object_update_new(object, encode_by_measure(&measure_table, usage->measures));
    return object;
}

static bool decode_measures(const struct member *member, const json_t *json, void *value,
                            struct decoder *decoder)
{
    (void)member;
    return decode_by_measure(&measure_table, json, ((struct doc_usage *)value)->measures, decoder);
}

static const struct value_type type_measures = {
    encode_measures, decode_measures, "an object of measures", NULL, false, false};

static json_t *encode_listing(const struct member *member, const void *value)
{
    enum gpu_listing listing = *(const enum gpu_listing *)value;

    (void)member;
    return listing != GPUS_NOT_STATED ? json_boolean(listing == GPUS_COMPLETE) : NULL;
}

static bool decode_listing(const struct member *member, const json_t *json, void *value,
                           struct decoder *decoder)
{
    (void)member;
    (void)decoder;
    if (json != NULL)
        *(enum gpu_listing *)value = json_is_true(json) ? GPUS_COMPLETE : GPUS_INCOMPLETE;
    return json == NULL || json_is_boolean(json);
}

static const struct value_type type_listing = {encode_listing, decode_listing, "true or false",
                                               NULL,           true,           false};

/* clang-format off */
static const struct schema absence_schema = SCHEMA(
    {ENUM(struct doc_reason, status, status_names), .required = true},
    {VALUE(struct doc_reason, text)});

static const struct schema usage_schema = SCHEMA(
    {VALUE(struct doc_usage, gpu)},
    {VALUE(struct doc_usage, uuid), .verbatim = true},
    {VALUE(struct doc_usage, name)},
    {POINTER(struct doc_usage, health, job_health_schema)},
    {OBJECTS(struct doc_usage, findings, job_finding_schema), .omit = true, .most = FINDING_KINDS},
    {.name = "measures", .type = &type_measures, .holding = HELD_MERGED},
    {BY_MEASURE(struct doc_usage, missing, absence_schema)});

static const struct schema instance_usage_schema = SCHEMA(
    {ENUM(struct doc_usage, kind, entity_kind_names), .required = true},
    {VALUE(struct doc_usage, entity)},
    {VALUE(struct doc_usage, in_group)},
    {.name = "usage", .type = &type_object, .schema = &usage_schema, .holding = HELD_MERGED});

const struct schema job_schema = SCHEMA(
    {VALUE(struct doc_job, version), .omit = true},
    {VALUE(struct doc_job, id), .verbatim = true},
    {VALUE(struct doc_job, simulated)},
    {VALUE(struct doc_job, started), .omit = true},
    {VALUE(struct doc_job, stopped)},
    {VALUE(struct doc_job, seconds), .omit = true},
    {VALUE(struct doc_job, interval_ms), .omit = true},
    {VALUE(struct doc_job, engine_restarts), .omit = true},
    {VALUE(struct doc_job, no_engine_seconds), .omit = true},
    {CUSTOM(struct doc_job, gpus_complete, &type_listing), .omit = true},
    {OBJECTS(struct doc_job, gpus, usage_schema)},
    {OBJECTS(struct doc_job, instances, instance_usage_schema), .omit = true},
    {VALUE(struct doc_job, owner), .omit = true});
/* clang-format on */
