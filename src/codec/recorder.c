#include "codec/recorder.h"

#include "codec/documents.h"
#include "codec/schema.h"
#include "model/documents/incident.h"

#include <math.h>

static json_t *encode_number(const struct member *member, const void *value)
{
    double number = *(const double *)value;

    (void)member;
    if (isnan(number))
        return NULL;
    return fabs(number) < 1e15 && number == floor(number) ? json_integer((json_int_t)number)
                                                          : json_real(number);
}

static bool decode_number(const struct member *member, const json_t *json, void *value,
                          struct decoder *decoder)
{
    (void)member;
    (void)decoder;
    *(double *)value = json != NULL ? json_number_value(json) : NAN;
    return json == NULL || json_is_number(json);
}

static const struct value_type type_number = {encode_number, decode_number, "a number",
                                              "numbers",     true,          false};
static const struct enum_names grade_names = {incident_grade_name, INCIDENT_GRADES,
                                              INCIDENT_FAILED};

/* clang-format off */
static const struct schema column_schema = SCHEMA(
    {VALUE(struct doc_history_column, key)},
    {VALUE(struct doc_history_column, unit)},
    {ITEMS(struct doc_history_column, mean, &type_number)},
    {ITEMS(struct doc_history_column, min, &type_number), .omit = true},
    {ITEMS(struct doc_history_column, max, &type_number), .omit = true});

static const struct schema stretch_schema = SCHEMA(
    {VALUE(struct doc_stretch, from)},
    {VALUE(struct doc_stretch, to)});

static const struct schema stay_schema = SCHEMA(
    {VALUE(struct doc_process_stay, pid)},
    {VALUE(struct doc_process_stay, name)},
    {VALUE(struct doc_process_stay, from)},
    {VALUE(struct doc_process_stay, to)},
    {VALUE(struct doc_process_stay, memory_bytes)},
    {VALUE(struct doc_process_stay, instance), .omit = true},
    {VALUE(struct doc_process_stay, job), .omit = true},
    {VALUE(struct doc_process_stay, pod_uid), .omit = true},
    {VALUE(struct doc_process_stay, container_id), .omit = true});

static const struct schema series_schema = SCHEMA(
    {VALUE(struct doc_series, gpu)},
    {VALUE(struct doc_series, uuid)},
    {VALUE(struct doc_series, name)},
    {VALUE(struct doc_series, bus_id)},
    {VALUE(struct doc_series, instance), .omit = true},
    {VALUE(struct doc_series, profile), .omit = true},
    {OBJECTS(struct doc_series, columns, column_schema)},
    {OBJECTS(struct doc_series, gaps, stretch_schema)},
    {OBJECTS(struct doc_series, processes, stay_schema)});

const struct schema history_schema = SCHEMA(
    {VALUE(struct doc_history, version)},
    {VALUE(struct doc_history, simulated)},
    {VALUE(struct doc_history, time)},
    {VALUE(struct doc_history, start)},
    {VALUE(struct doc_history, step), .min = 1, .max = HISTORY_DAY_SECONDS},
    {VALUE(struct doc_history, count), .min = 0, .max = HISTORY_MOST_POINTS},
    {VALUE(struct doc_history, process_names)},
    {OBJECTS(struct doc_history, series, series_schema)});

static const struct schema xid_schema = SCHEMA(
    {VALUE(struct doc_story_xid, xid)},
    {VALUE(struct doc_story_xid, count)});

static const struct schema remembered_schema = SCHEMA(
    {ENUM(struct doc_story_health, level, health_level_names), .required = true},
    {VALUE(struct doc_story_health, system)},
    {VALUE(struct doc_story_health, code)},
    {VALUE(struct doc_story_health, text)},
    {VALUE(struct doc_story_health, evidence)},
    {VALUE(struct doc_story_health, remedy)},
    {VALUE(struct doc_story_health, open)});

static const struct schema event_schema = SCHEMA(
    {VALUE(struct doc_story_event, time)},
    {VALUE(struct doc_story_event, kind)},
    {VALUE(struct doc_story_event, text)},
    {VALUE(struct doc_story_event, count)},
    {VALUE(struct doc_story_event, xid), .omit = true},
    {VALUE(struct doc_story_event, pid), .omit = true},
    {VALUE(struct doc_story_event, process), .omit = true},
    {VALUE(struct doc_story_event, kernel_line), .omit = true});

static const struct schema listed_schema = SCHEMA(
    {VALUE(struct doc_story, id), .required = true},
    {VALUE(struct doc_story, sequence)},
    {VALUE(struct doc_story, title)},
    {VALUE(struct doc_story, time)},
    {VALUE(struct doc_story, last_time)},
    {ENUM(struct doc_story, grade, grade_names), .required = true},
    {VALUE(struct doc_story, open)},
    {VALUE(struct doc_story, recording)},
    {VALUE(struct doc_story, simulated)},
    {VALUE(struct doc_story, gpu), .max = INT32_MAX},
    {VALUE(struct doc_story, uuid)},
    {VALUE(struct doc_story, name)},
    {VALUE(struct doc_story, bus_id)},
    {VALUE(struct doc_story, driver_version)},
    {OBJECTS(struct doc_story, xids, xid_schema)},
    {OBJECTS(struct doc_story, health, remembered_schema)},
    {OBJECTS(struct doc_story, processes, stay_schema)},
    {OBJECTS(struct doc_story, holders, holder_schema)});

static const struct schema told_schema = SCHEMA(
    {.name = "listed", .type = &type_object, .schema = &listed_schema, .holding = HELD_MERGED},
    {OBJECTS(struct doc_story, events, event_schema)},
    {VALUE(struct doc_story, events_left_out)});

static const struct schema power_schema = SCHEMA(
    {ITEMS(struct doc_power_samples, time, &type_number)},
    {ITEMS(struct doc_power_samples, watts, &type_number)});

const struct schema story_readings_schema = SCHEMA(
    {POINTER(struct doc_story_readings, history, history_schema)},
    {OBJECT(struct doc_story_readings, power_samples, power_schema)});

static const struct schema whole_schema = SCHEMA(
    {.name = "told", .type = &type_object, .schema = &told_schema, .holding = HELD_MERGED},
    {VALUES(struct doc_story, summary)},
    {MERGED(struct doc_story, readings, story_readings_schema)});

const struct schema incident_list_schema = SCHEMA(
    {VALUE(struct doc_incidents, version)},
    {OBJECTS(struct doc_incidents, incidents, listed_schema)});

const struct schema one_incident_schema = SCHEMA(
    {VALUE(struct doc_incidents, version)},
    {POINTER(struct doc_incidents, incident, whole_schema), .required = true});

const struct schema saved_story_schema = SCHEMA(
    {VALUE(struct doc_incidents, version)},
    {POINTER(struct doc_incidents, incident, told_schema), .required = true});
/* clang-format on */
