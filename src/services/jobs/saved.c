#include "services/jobs/saved.h"

#include "model/messages.h"
#include "model/refusal.h"
#include "services/jobs/job_name.h"
#include "services/jobs/numbering.h"

#include <math.h>
#include <string.h>

/* Far beyond what is ever measured, and small enough to calculate with. */
#define LARGEST_INTEGER (INT64_C(1) << 62)
#define LARGEST_REAL 1e30

enum {
    LONGEST_INTERVAL_MS = 86400000,
    DEEPEST_MEMBER = 8,
};

static double number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

/* A report has a gauge's mean, and a running job its sum. Either lies between the extremes. */
static bool is_between_extremes(const json_t *gauge)
{
    double seconds = number(gauge, "seconds"), min = number(gauge, "min"),
           max = number(gauge, "max");
    double rounding = 1e-6 * fmax(fabs(min), fabs(max)), mean = min;

    if (json_object_get(gauge, "mean") != NULL)
        mean = number(gauge, "mean");
    else if (json_object_get(gauge, "sum") != NULL && seconds > 0)
        mean = number(gauge, "sum") / seconds;
    return mean >= min - rounding && mean <= max + rounding;
}

/* NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it */
static bool is_tame(json_t *value, int depth)
{
    json_int_t integer = json_integer_value(value);
    bool tame = depth <= DEEPEST_MEMBER && integer > -LARGEST_INTEGER &&
                integer < LARGEST_INTEGER && fabs(json_real_value(value)) <= LARGEST_REAL &&
                is_between_extremes(value);

    for (size_t i = 0; tame && i < json_array_size(value); i++)
        tame = is_tame(json_array_get(value, i), depth + 1);
    for (void *at = json_object_iter(value); tame && at; at = json_object_iter_next(value, at))
        tame = is_tame(json_object_iter_value(at), depth + 1);
    return tame;
}

static bool is_name(const char *text, size_t max_bytes)
{
    struct refusal ignored;

    return check_name(text, "", max_bytes, &ignored);
}

static bool is_uuid(const json_t *value)
{
    return json_is_string(value) && json_string_length(value) < VALUE_TEXT_SIZE;
}

static bool is_usage(const json_t *value)
{
    return is_uuid(json_object_get(value, "uuid"));
}

static bool is_integer(const json_t *value)
{
    return json_is_integer(value);
}

static bool is_list(const json_t *list, size_t most, bool (*is_item)(const json_t *))
{
    bool well = json_is_array(list) && json_array_size(list) <= most;

    for (size_t i = 0; well && i < json_array_size(list); i++)
        well = is_item(json_array_get(list, i));
    return well;
}

static bool is_within(const json_t *body, const char *key, int64_t max)
{
    json_int_t number = json_integer_value(json_object_get(body, key));

    return number >= 0 && number <= max;
}

static bool is_job_key(const char *key)
{
    struct job_name name;

    return job_name_parse(key, &name) && is_name(name.id, MAX_JOB_ID_BYTES);
}

static bool is_finished_job(const char *key, const json_t *body)
{
    (void)body;
    return is_job_key(key);
}

static bool is_running_job(const char *key, const json_t *body)
{
    return is_job_key(key) && is_within(body, "interval_ms", LONGEST_INTERVAL_MS) &&
           is_list(json_object_get(body, "gpus"), MAX_GPUS, is_usage);
}

static bool is_named_and_numbered(const char *key, const json_t *body)
{
    int64_t id;

    return parse_integer(key, 0, MAX_ID, &id) && strcmp(key, key_of(id).text) == 0 &&
           is_name(json_string_value(json_object_get(body, "name")), MAX_GROUP_NAME_BYTES);
}

static bool is_group(const char *key, const json_t *body)
{
    return is_named_and_numbered(key, body) && is_within(body, "health_mask", UINT32_MAX) &&
           is_within(body, "health_interval_ms", LONGEST_INTERVAL_MS) &&
           is_within(body, "job_interval_ms", LONGEST_INTERVAL_MS) &&
           is_list(json_object_get(body, "uuids"), MAX_GPUS, is_uuid);
}

static bool is_field_group(const char *key, const json_t *body)
{
    return is_named_and_numbered(key, body) &&
           is_list(json_object_get(body, "fields"), MAX_GROUP_FIELDS, is_integer);
}

static bool is_numbering(const char *key, const json_t *body)
{
    (void)key;
    return is_within(body, "next", MAX_ID);
}

/*
 * What was made while the file could not be read is added to it, so it may hold twice the limit.
 * Finished jobs beyond theirs expire.
 */
static const struct record_kind {
    const char *name;
    size_t most;
    bool (*is_sound)(const char *key, const json_t *body);
} kinds[] = {
    {KIND_RUNNING, 2 * (size_t)MAX_RUNNING_JOBS, is_running_job},
    {KIND_FINISHED, SIZE_MAX, is_finished_job},
    {KIND_GROUP, 2 * (size_t)MAX_GROUPS, is_group},
    {KIND_FIELD_GROUP, 2 * (size_t)MAX_FIELD_GROUPS, is_field_group},
    {KIND_NUMBERING, SIZE_MAX, is_numbering},
};

bool saved_is_sound(const char *kind, const char *key, json_t *body)
{
    if (!json_is_object(body) || !is_tame(body, 0))
        return false;
    for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
        if (strcmp(kind, kinds[i].name) == 0)
            return kinds[i].is_sound(key, body);
    }
    return true;
}

bool saved_check_counts(const json_t *records, struct buffer *error)
{
    for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
        if (json_object_size(json_object_get(records, kinds[i].name)) > kinds[i].most) {
            buffer_printf(error, "it has more than the limit of %zu records of the kind %s",
                          kinds[i].most, kinds[i].name);
            return false;
        }
    }
    return true;
}
