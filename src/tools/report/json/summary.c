#include "tools/report/json/parts.h"

#include "base/clock.h"

static const char *or_null(const char *text)
{
    return text[0] != '\0' ? text : NULL;
}

static json_t *gaps_json(const struct summary *summary)
{
    json_t *gaps = json_array();

    for (size_t i = 0; i < summary->gap_reasons; i++) {
        const struct gap_tally *gap = &summary->gaps[i];
        json_array_append_new(gaps, json_pack("{ss sI sf sf}", "reason", gap->reason, "count",
                                              (json_int_t)gap->count, "seconds",
                                              to_seconds(gap->total_ns), "first_at_seconds",
                                              to_seconds(gap->first_ns)));
    }
    return gaps;
}

static json_t *metric_json(const struct capture_metric *metric, const struct distribution *values)
{
    json_t *object =
        json_pack("{ss ss? ss? sf}", "name", metric->name, "unit", or_null(metric->unit), "role",
                  or_null(metric->role), "measured_seconds", to_seconds(values->measured_ns));

    for (size_t i = 0; i < STATISTIC_COUNT; i++) {
        double value = statistic_of(&statistics[i], values);
        json_object_set_new(object, statistics[i].name, number_json(value));
    }
    return object;
}

static json_t *gpu_json(const struct capture_header *header)
{
    return json_pack("{sI ss? ss? ss? ss?}", "gpu", (json_int_t)header->gpu_index, "name",
                     or_null(header->gpu_name), "uuid", or_null(header->gpu_uuid), "chip",
                     or_null(header->chip), "driver", or_null(header->driver));
}

static json_t *ending_json(const struct summary *summary)
{
    const struct capture_ending *ending = summary->ending;

    return json_pack("{sb ss? so ss?}", "clean", ending->clean, "cause", or_null(ending->cause),
                     "exit_status",
                     ending->exit_status < 0 ? json_null() : json_integer(ending->exit_status),
                     "damage", summary->damage.status == STATUS_OK ? NULL : summary->damage.text);
}

static json_t *summary_json(const struct summary *summary)
{
    const struct capture_header *header = summary->header;
    json_t *metrics = json_array();
    char started[SUMMARY_TIME_SIZE];

    summary_started(summary, started);
    for (size_t i = 0; i < header->metric_count; i++)
        json_array_append_new(metrics, metric_json(&header->metrics[i], &summary->metrics[i]));

    json_t *report = json_pack("{si sb so ss? ss? ss? ss}", "version", REPORT_JSON_VERSION,
                               "simulated", header->simulated != 0, "gpu", gpu_json(header), "host",
                               or_null(header->host), "command", or_null(header->command),
                               "omitted", or_null(header->omitted), "started", started);
    json_object_update_new(report,
                           json_pack("{sf sf sf sI}", "rate_hz", 1 / to_seconds(header->period_ns),
                                     "seconds", to_seconds(summary->end_ns - summary->start_ns),
                                     "covered_seconds", to_seconds(summary->covered_ns), "samples",
                                     (json_int_t)summary->samples));
    json_object_update_new(report, json_pack("{ss so so so}", "source", header->source, "gaps",
                                             gaps_json(summary), "ending", ending_json(summary),
                                             "metrics", metrics));
    json_object_update_new(report, time_json(summary->analysis));
    json_object_update_new(report, program_json(summary));
    return report;
}

json_t *report_json(const struct capture_report *report)
{
    json_t *first = summary_json(report->gpus[0]), *others = json_array();

    for (size_t i = 1; i < report->gpu_count; i++)
        json_array_append_new(others, summary_json(report->gpus[i]));
    json_object_set_new(first, "other_gpus", others);
    return first;
}
