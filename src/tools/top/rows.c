#include "tools/top/rows.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

const char *gpu_short_name(const struct doc_gpu *gpu)
{
    static const char *const brands[] = {"NVIDIA ", "GeForce ", "Quadro "};
    const char *name = gpu->card.name;

    for (size_t i = 0; i < ARRAY_LEN(brands); i++) {
        if (strncmp(name, brands[i], strlen(brands[i])) == 0)
            name += strlen(brands[i]);
    }
    return name[0] != '\0' ? name : MISSING_MARK;
}

top_rows rows_of(struct arena *arena, const struct doc_status *status)
{
    top_rows rows = {0};

    FOR_EACH(gpu, status->gpus) {
        struct top_row *row = ARRAY_ADD(arena, &rows);
        *row = (struct top_row){.gpu = gpu,
                                .fields = &gpu->fields,
                                .findings = &gpu->findings,
                                .health = gpu->card.health.level,
                                .name = gpu_short_name(gpu)};
        snprintf(row->label, sizeof(row->label), "%u", doc_gpu_id(gpu));
        FOR_EACH(instance, gpu->instances) {
            row = ARRAY_ADD(arena, &rows);
            *row = (struct top_row){.gpu = gpu,
                                    .instance = instance,
                                    .fields = &instance->fields,
                                    .findings = &instance->findings,
                                    .health = instance->health.level,
                                    .name = instance->profile};
            snprintf(row->label, sizeof(row->label), "%u/%u", doc_gpu_id(gpu), instance->instance);
        }
    }
    return rows;
}

bool row_has_measure(const struct top_row *row, enum top_measure measure)
{
    if (row->instance != NULL)
        return measure_is_per_instance(measure);
    /* In MIG mode the driver withholds some of these for the whole GPU, which is no fault. */
    return row->gpu->instances.count == 0 || !measure_is_per_instance(measure) ||
           !isnan(measure_value(row->fields, measure));
}

int rows_label_width(const top_rows *rows)
{
    int64_t width = 0;

    FOR_EACH(row, *rows)
        width = max_i64(width, (int64_t)strlen(row->label));
    return (int)width;
}
