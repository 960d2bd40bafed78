#include "compat/dcgmi/stats_values.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

const struct doc_job_processes *stats_processes(const struct doc_usage *usage)
{
    static const struct doc_job_processes none = {.complete = true};
    const struct doc_measure *measure = usage != NULL ? usage->measures[ROW_PROCESSES] : NULL;

    return measure != NULL ? &measure->processes : &none;
}

const struct doc_job_process *stats_find_process(const struct doc_usage *usage, int64_t pid)
{
    FOR_EACH(process, stats_processes(usage)->list) {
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

doc_usages stats_distinct(const struct doc_job *report, struct arena *arena)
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

/* What to show in place of a number, or NULL if there is one. */
static const char *blank_for(const doc_usages *usages, enum measure_row row)
{
    const char *blank = "Not Supported";

    FOR_EACH(usage, *usages) {
        if (usage->measures[row] != NULL)
            blank = NULL;
        else if (!is_missing_as(usage, row, STATUS_UNSUPPORTED))
            return is_missing_as(usage, row, STATUS_NO_PERMISSION) ? "Insf. Permission" : "N/A";
    }
    return blank;
}

static double value_of(const struct doc_measure *measure, struct quantity quantity)
{
    switch (measures[quantity.row].kind) {
    case MEASURE_ENERGY:
        return measure->energy.joules;
    case MEASURE_ERRORS:
        return (double)measure->errors.count;
    case MEASURE_XIDS:
        return (double)measure->xids.count;
    case MEASURE_THROTTLING:
        return measure->throttling.share;
    default:
        return quantity.figure == FIGURE_MAX   ? measure->gauge.max
               : quantity.figure == FIGURE_MIN ? measure->gauge.min
                                               : measure->gauge.mean;
    }
}

static double combine(const doc_usages *usages, struct quantity quantity)
{
    double result = 0, count = 0;

    FOR_EACH(usage, *usages) {
        if (usage->measures[quantity.row] == NULL)
            continue;
        double value = value_of(usage->measures[quantity.row], quantity) * quantity.scale;
        result = quantity.combination == COMBINE_MAX ? fmax(result, value) : result + value;
        count++;
    }
    return quantity.combination == COMBINE_MEAN ? result / count : result;
}

struct stats_cell stats_number(const doc_usages *usages, struct quantity quantity)
{
    const char *blank = blank_for(usages, quantity.row);
    struct stats_cell cell;

    if (blank != NULL)
        TEXT_COPY(cell.text, blank);
    else
        snprintf(cell.text, sizeof(cell.text), quantity.notation == AS_WHOLE ? "%.0f" : "%g",
                 combine(usages, quantity));
    return cell;
}

struct stats_cell stats_spread(const doc_usages *usages, enum measure_row row,
                               enum notation notation, double scale)
{
    struct stats_cell parts[] = {{"N/A"}, {"N/A"}, {"N/A"}}, cell;
    size_t known = blank_for(usages, row) != NULL ? 0 : usages->count > 1 ? 1 : ARRAY_LEN(parts);

    for (enum stats_figure i = 0; i < known; i++)
        parts[i] = stats_number(usages, (struct quantity){row, i, COMBINE_SUM, notation, scale});
    snprintf(cell.text, sizeof(cell.text), "Avg: %.24s, Max: %.24s, Min: %.24s", parts[0].text,
             parts[1].text, parts[2].text);
    return cell;
}

struct stats_cell stats_process_count(const doc_usages *usages)
{
    const char *blank = blank_for(usages, ROW_PROCESSES);
    struct stats_cell cell;
    size_t count = 0;

    FOR_EACH(usage, *usages) {
        FOR_EACH(process, stats_processes(usage)->list) {
            const struct doc_usage *first = usages->items;
            while (stats_find_process(first, process->pid) == NULL)
                first++;
            count += first == usage;
        }
    }
    if (blank != NULL)
        TEXT_COPY(cell.text, blank);
    else
        snprintf(cell.text, sizeof(cell.text), "%zu", count);
    return cell;
}

struct stats_cell stats_time(double since_1970)
{
    struct stats_cell cell = {"N/A"};
    time_t when = (time_t)since_1970;
    struct tm local;

    if (localtime_r(&when, &local) != NULL)
        strftime(cell.text, sizeof(cell.text), "%a %b %e %H:%M:%S %Y", &local);
    return cell;
}

const char *stats_health(const doc_usages *usages)
{
    bool warning = false, unknown = false;

    FOR_EACH(usage, *usages) {
        if (usage->health == NULL)
            unknown = true;
        else if (usage->health->level == HEALTH_FAILED)
            return "Failure";
        else
            warning |= usage->health->level == HEALTH_WARNING;
    }
    return warning ? "Warning" : unknown ? "N/A" : "Healthy";
}

double stats_xids_unwatched(const doc_usages *usages, double seconds)
{
    double longest = 0;

    FOR_EACH(usage, *usages) {
        const struct doc_measure *measure = usage->measures[ROW_XIDS];
        if (measure == NULL)
            return seconds;
        /* Old reports have only the share. */
        longest = fmax(longest, measure->xids.unwatched_seconds.known
                                    ? measure->xids.unwatched_seconds.value
                                    : seconds * (1 - measure->measured_share));
    }
    return longest;
}

double stats_not_judged(const doc_usages *usages, double seconds)
{
    double longest = 0;

    FOR_EACH(usage, *usages) {
        if (usage->health == NULL)
            return seconds;
        longest = fmax(longest, usage->health->unknown_seconds.value);
    }
    return longest;
}
