#include "compat/dcgmi/stats_values.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

/* What to show in place of a number, or NULL if there is one. */
static const char *blank_for(const doc_usages *usages, enum measure_row row)
{
    enum status status = job_measure_status(usages, row);

    if (status == STATUS_OK)
        return NULL;
    return status == STATUS_UNSUPPORTED     ? "Not Supported"
           : status == STATUS_NO_PERMISSION ? "Insf. Permission"
                                            : "N/A";
}

struct stats_cell stats_number(const doc_usages *usages, struct quantity quantity)
{
    const char *blank = blank_for(usages, quantity.row);
    struct stats_cell cell;

    if (blank != NULL)
        TEXT_COPY(cell.text, blank);
    else
        snprintf(cell.text, sizeof(cell.text), quantity.notation == AS_WHOLE ? "%.0f" : "%g",
                 job_figure(usages, quantity.row, quantity.figure, quantity.combination) *
                     quantity.scale);
    return cell;
}

struct stats_cell stats_spread(const doc_usages *usages, enum measure_row row,
                               enum notation notation, double scale)
{
    struct stats_cell parts[] = {{"N/A"}, {"N/A"}, {"N/A"}}, cell;
    size_t known = blank_for(usages, row) != NULL ? 0 : usages->count > 1 ? 1 : ARRAY_LEN(parts);

    for (enum figure_kind i = 0; i < known; i++)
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
        FOR_EACH(process, job_processes(usage)->list) {
            const struct doc_usage *first = usages->items;
            while (job_find_process(first, process->pid) == NULL)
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
