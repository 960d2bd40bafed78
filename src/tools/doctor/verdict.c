#include "tools/doctor/verdict.h"

#include "outputs/status/status.h"

const char *diagnosis_name(enum diagnosis diagnosis)
{
    static const char *const names[] = {[DIAGNOSIS_WELL] = "well",
                                        [DIAGNOSIS_DEGRADED] = "degraded",
                                        [DIAGNOSIS_UNUSABLE] = "unusable"};

    return names[diagnosis];
}

static bool field_is(const struct doc_field *shown, bool (*test)(const struct field *field))
{
    const struct field *field = field_by_id(shown->id);

    return field != NULL && test(field);
}

doc_fields fields_of_whole_gpu(struct arena *arena, const struct doc_gpu *gpu)
{
    doc_fields fields = {0};
    bool is_divided = false;

    FOR_EACH(instance, gpu->instances)
        is_divided |= instance->fields.count > 0;
    FOR_EACH(field, gpu->fields) {
        if (!is_divided || !field_is(field, field_is_per_instance))
            *ARRAY_ADD(arena, &fields) = *field;
    }
    return fields;
}

doc_fields fields_to_judge(struct arena *arena, const struct doc_gpu *gpu)
{
    doc_fields fields = fields_of_whole_gpu(arena, gpu);

    FOR_EACH(instance, gpu->instances) {
        FOR_EACH(field, instance->fields)
            *ARRAY_ADD(arena, &fields) = *field;
    }
    return fields;
}

/* A field that the hardware lacks is no fault, unless that leaves no profiling at all. */
static bool fields_are_well(const doc_fields *fields)
{
    bool wants_profiling = false, has_profiling = false;

    FOR_EACH(field, *fields) {
        bool works = field->status == STATUS_OK;
        if (!works && field->status != STATUS_UNSUPPORTED)
            return false;
        wants_profiling = wants_profiling || field_is(field, field_is_profiling);
        has_profiling = has_profiling || (works && field_is(field, field_is_profiling));
    }
    return has_profiling || !wants_profiling;
}

enum diagnosis diagnose_gpu(const struct doc_gpu *gpu)
{
    const struct doc_source *nvml = gpu->sources.of[SOURCE_NVML];
    struct arena arena = {0};

    if (nvml == NULL || !nvml->up)
        return DIAGNOSIS_UNUSABLE;
    doc_fields fields = fields_to_judge(&arena, gpu);
    bool well = gpu->card.health.level == HEALTH_WELL && fields_are_well(&fields);
    arena_free(&arena);
    return well ? DIAGNOSIS_WELL : DIAGNOSIS_DEGRADED;
}

enum diagnosis diagnose_node(const struct doc_status *status)
{
    size_t well = 0, unusable = 0;

    FOR_EACH(gpu, status->gpus) {
        enum diagnosis diagnosis = diagnose_gpu(gpu);
        well += diagnosis == DIAGNOSIS_WELL;
        unusable += diagnosis == DIAGNOSIS_UNUSABLE;
    }
    if (unusable == status->gpus.count)
        return DIAGNOSIS_UNUSABLE;
    bool is_whole = status->health.unlisted.count == 0 && status->troubles.count == 0;
    return well == status->gpus.count && is_whole ? DIAGNOSIS_WELL : DIAGNOSIS_DEGRADED;
}
