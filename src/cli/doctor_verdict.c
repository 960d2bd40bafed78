#include "cli/doctor_verdict.h"

#include "status/status.h"

const char *diagnosis_name(enum diagnosis diagnosis)
{
    static const char *const names[] = {[DIAGNOSIS_WELL] = "well",
                                        [DIAGNOSIS_DEGRADED] = "degraded",
                                        [DIAGNOSIS_UNUSABLE] = "unusable"};

    return names[diagnosis];
}

static bool is_profiling(const json_t *json)
{
    const struct field *field =
        field_by_id((unsigned)json_integer_value(json_object_get(json, "id")));

    return field != NULL && field_is_profiling(field);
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
        wants_profiling = wants_profiling || is_profiling(field);
        has_profiling = has_profiling || (works && is_profiling(field));
    }
    return has_profiling || !wants_profiling;
}

enum diagnosis diagnose_gpu(const json_t *gpu)
{
    const json_t *nvml = json_object_get(json_object_get(gpu, "sources"), "nvml");

    if (!json_is_true(json_object_get(nvml, "up")))
        return DIAGNOSIS_UNUSABLE;
    bool well = member_is(json_object_get(gpu, "health"), "level", "well") &&
                fields_are_well(json_object_get(gpu, "fields"));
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
    return well == count ? DIAGNOSIS_WELL : DIAGNOSIS_DEGRADED;
}

static bool gpu_is_pending(const json_t *gpu)
{
    const json_t *fields = json_object_get(gpu, "fields");
    const json_t *nvml = json_object_get(json_object_get(gpu, "sources"), "nvml");

    for (size_t i = 0; i < json_array_size(fields); i++) {
        if (member_is(json_array_get(fields, i), "status", "pending"))
            return true;
    }
    return !json_is_true(json_object_get(nvml, "up")) && json_object_get(nvml, "reason") == NULL;
}

bool status_is_pending(const json_t *status)
{
    const json_t *gpus = json_object_get(status, "gpus");
    const json_t *reason = json_object_get(json_object_get(status, "driver"), "reason");

    for (size_t i = 0; i < json_array_size(gpus); i++) {
        if (gpu_is_pending(json_array_get(gpus, i)))
            return true;
    }
    /* The GPUs appear one turn of the engine's loop after the driver has listed them. */
    return reason == NULL ? json_array_size(gpus) == 0 : member_is(reason, "status", "pending");
}
