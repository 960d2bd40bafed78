#include "model/documents/job_figures.h"

#include <math.h>
#include <string.h>

const struct doc_job_processes *job_processes(const struct doc_usage *usage)
{
    static const struct doc_job_processes none = {.complete = true};
    const struct doc_measure *measure = usage != NULL ? usage->measures[ROW_PROCESSES] : NULL;

    return measure != NULL ? &measure->processes : &none;
}

const struct doc_job_process *job_find_process(const struct doc_usage *usage, int64_t pid)
{
    FOR_EACH(process, job_processes(usage)->list) {
        if (process->pid == pid)
            return process;
    }
    return NULL;
}

/* A GPU instance has the UUID of its first compute instance, and comes before it. */
static bool includes(const struct doc_usage *outer, const struct doc_usage *instance)
{
    if (outer->kind != ENTITY_GPU)
        return outer->kind != instance->kind && strcmp(outer->uuid, instance->uuid) == 0;
    return outer->gpu.known && instance->gpu.known && outer->gpu.value == instance->gpu.value;
}

doc_usages job_distinct_usages(const struct doc_job *report, struct arena *arena)
{
    doc_usages distinct = {0};

    FOR_EACH(gpu, report->gpus)
        *ARRAY_ADD(arena, &distinct) = *gpu;
    FOR_EACH(instance, report->instances) {
        bool is_new = instance->in_group;
        FOR_EACH(other, distinct)
            is_new = is_new && !includes(other, instance);
        if (is_new)
            *ARRAY_ADD(arena, &distinct) = *instance;
    }
    return distinct;
}

static bool is_missing_as(const struct doc_usage *usage, enum measure_row row, enum status status)
{
    return usage->missing[row] != NULL && usage->missing[row]->status == status;
}

enum status job_measure_status(const doc_usages *usages, enum measure_row row)
{
    enum status status = STATUS_UNSUPPORTED;

    FOR_EACH(usage, *usages) {
        if (usage->measures[row] != NULL)
            status = STATUS_OK;
        else if (!is_missing_as(usage, row, STATUS_UNSUPPORTED))
            return is_missing_as(usage, row, STATUS_NO_PERMISSION) ? STATUS_NO_PERMISSION
                                                                   : STATUS_ERROR;
    }
    return status;
}

static double value_of(const struct doc_measure *measure, enum measure_row row,
                       enum figure_kind figure)
{
    switch (measures[row].kind) {
    case MEASURE_ENERGY:
        return measure->energy.joules;
    case MEASURE_ERRORS:
        return (double)measure->errors.count;
    case MEASURE_XIDS:
        return (double)measure->xids.count;
    case MEASURE_THROTTLING:
        return measure->throttling.share;
    default:
        return figure == FIGURE_MAX   ? measure->gauge.max
               : figure == FIGURE_MIN ? measure->gauge.min
                                      : measure->gauge.mean;
    }
}

double job_figure(const doc_usages *usages, enum measure_row row, enum figure_kind figure,
                  enum combination combination)
{
    double result = 0, count = 0;

    FOR_EACH(usage, *usages) {
        if (usage->measures[row] == NULL)
            continue;
        double value = value_of(usage->measures[row], row, figure);
        result = combination == COMBINE_MAX ? fmax(result, value) : result + value;
        count++;
    }
    return combination == COMBINE_MEAN ? result / count : result;
}
