#include "tools/doctor/verdict.h"

#include "outputs/status/status.h"

const char *diagnosis_name(enum diagnosis diagnosis)
{
    static const char *const names[] = {[DIAGNOSIS_WELL] = "well",
                                        [DIAGNOSIS_DEGRADED] = "degraded",
                                        [DIAGNOSIS_UNUSABLE] = "unusable"};

    return names[diagnosis];
}

static bool field_is(const json_t *json, bool (*test)(const struct field *field))
{
    const struct field *field =
        field_by_id((unsigned)json_integer_value(json_object_get(json, "id")));

    return field != NULL && test(field);
}

json_t *fields_to_judge(const json_t *gpu)
{
    const json_t *instances = json_object_get(gpu, "instances");
    const json_t *own = json_object_get(gpu, "fields");
    json_t *fields = json_array();

    for (size_t i = 0; i < json_array_size(instances); i++)
        json_array_extend(fields, json_object_get(json_array_get(instances, i), "fields"));
    bool divided = json_array_size(fields) > 0;
    for (size_t i = 0; i < json_array_size(own); i++) {
        if (!divided || !field_is(json_array_get(own, i), field_is_per_instance))
            json_array_append(fields, json_array_get(own, i));
    }
    return fields;
}

/* A field that the hardware lacks is no fault, unless that leaves no profiling at all. */
static bool fields_are_well(const json_t *fields)
{
    bool wants_profiling = false, has_profiling = false;

    for (size_t i = 0; i < json_array_size(fields); i++) {
        const json_t *field = json_array_get(fields, i);
        bool works = member_is(field, "status", "ok");
        if (!works && !member_is(field, "status", "unsupported"))
            return false;
        wants_profiling = wants_profiling || field_is(field, field_is_profiling);
        has_profiling = has_profiling || (works && field_is(field, field_is_profiling));
    }
    return has_profiling || !wants_profiling;
}

enum diagnosis diagnose_gpu(const json_t *gpu)
{
    const json_t *nvml = json_object_get(json_object_get(gpu, "sources"), "nvml");

    if (!json_is_true(json_object_get(nvml, "up")))
        return DIAGNOSIS_UNUSABLE;
    json_t *fields = fields_to_judge(gpu);
    bool well =
        member_is(json_object_get(gpu, "health"), "level", "well") && fields_are_well(fields);
    json_decref(fields);
    return well ? DIAGNOSIS_WELL : DIAGNOSIS_DEGRADED;
}

enum diagnosis diagnose_node(const json_t *status)
{
    const json_t *gpus = json_object_get(status, "gpus");
    size_t count = json_array_size(gpus), well = 0, unusable = 0;

    for (size_t i = 0; i < count; i++) {
        enum diagnosis diagnosis = diagnose_gpu(json_array_get(gpus, i));
        well += diagnosis == DIAGNOSIS_WELL;
        unusable += diagnosis == DIAGNOSIS_UNUSABLE;
    }
    if (unusable == count)
        return DIAGNOSIS_UNUSABLE;
    bool is_whole =
        json_array_size(json_object_get(json_object_get(status, "health"), "unlisted")) == 0 &&
        json_array_size(json_object_get(status, "troubles")) == 0;
    return well == count && is_whole ? DIAGNOSIS_WELL : DIAGNOSIS_DEGRADED;
}
