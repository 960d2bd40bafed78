#include "compat/dcgmi/stats_values.h"

#include "codec/json_text.h"
#include "compat/dcgmi/entities.h"

#include <math.h>
#include <time.h>

double member_real(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

const json_t *stats_list(const json_t *gpu, const char *measure)
{
    return json_object_get(json_object_get(gpu, measure), "list");
}

static const json_t *why_missing(const json_t *gpu, const char *measure)
{
    return json_object_get(json_object_get(gpu, "missing"), measure);
}

/* What to show in place of a number, or NULL if there is one. */
static const char *blank_for(const json_t *gpus, const char *measure)
{
    const char *blank = "Not Supported";

    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *gpu = json_array_get(gpus, i), *why = why_missing(gpu, measure);
        if (json_is_object(json_object_get(gpu, measure)))
            blank = NULL;
        else if (!member_is(why, "status", "unsupported"))
            return member_is(why, "status", "no_permission") ? "Insf. Permission" : "N/A";
    }
    return blank;
}

static double combine(const json_t *gpus, struct quantity quantity)
{
    double result = 0, count = 0;

    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *measure = json_object_get(json_array_get(gpus, i), quantity.measure);
        double value = member_real(measure, quantity.member) * quantity.scale;
        result = quantity.combination == COMBINE_MAX ? fmax(result, value) : result + value;
        count += json_is_object(measure);
    }
    return quantity.combination == COMBINE_MEAN ? result / count : result;
}

struct stats_cell stats_number(const json_t *gpus, struct quantity quantity)
{
    const char *blank = blank_for(gpus, quantity.measure);
    struct stats_cell cell;

    if (blank != NULL)
        TEXT_COPY(cell.text, blank);
    else
        snprintf(cell.text, sizeof(cell.text), quantity.notation == AS_WHOLE ? "%.0f" : "%g",
                 combine(gpus, quantity));
    return cell;
}

struct stats_cell stats_spread(const json_t *gpus, const char *measure, enum notation notation,
                               double scale)
{
    static const char *const members[] = {"mean", "max", "min"};
    struct stats_cell parts[] = {{"N/A"}, {"N/A"}, {"N/A"}}, cell;
    size_t known = blank_for(gpus, measure) != NULL ? 0
                   : json_array_size(gpus) > 1      ? 1
                                                    : ARRAY_LEN(parts);

    for (size_t i = 0; i < known; i++)
        parts[i] = stats_number(
            gpus, (struct quantity){measure, members[i], COMBINE_SUM, notation, scale});
    snprintf(cell.text, sizeof(cell.text), "Avg: %.24s, Max: %.24s, Min: %.24s", parts[0].text,
             parts[1].text, parts[2].text);
    return cell;
}

struct stats_cell stats_process_count(const json_t *gpus)
{
    const char *blank = blank_for(gpus, "processes");
    json_t *pids = json_array();
    struct stats_cell cell;

    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *list = stats_list(json_array_get(gpus, i), "processes");
        for (size_t j = 0; j < json_array_size(list); j++) {
            json_int_t pid = member_number(json_array_get(list, j), "pid");
            if (!has_number(pids, pid))
                json_array_append_new(pids, json_integer(pid));
        }
    }
    if (blank != NULL)
        TEXT_COPY(cell.text, blank);
    else
        snprintf(cell.text, sizeof(cell.text), "%zu", json_array_size(pids));
    json_decref(pids);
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

const char *stats_health(const json_t *gpus)
{
    bool warning = false, unknown = false;

    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *health = json_object_get(json_array_get(gpus, i), "health");
        if (member_is(health, "level", "failed"))
            return "Failure";
        warning |= member_is(health, "level", "warning");
        unknown |= !json_is_object(health);
    }
    return warning ? "Warning" : unknown ? "N/A" : "Healthy";
}

double stats_longest_gap(const json_t *report, const json_t *gpus, const char *measure,
                         const char *member)
{
    double seconds = member_real(report, "seconds"), longest = 0;

    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *row = json_object_get(json_array_get(gpus, i), measure);
        if (!json_is_object(row))
            return seconds;
        if (json_object_get(row, member) != NULL)
            longest = fmax(longest, member_real(row, member));
        else if (json_object_get(row, "measured_share") != NULL) /* all that old reports have */
            longest = fmax(longest, seconds * (1 - member_real(row, "measured_share")));
    }
    return longest;
}
