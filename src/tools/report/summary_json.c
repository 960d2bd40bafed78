#include "tools/report/summary.h"

#include "base/clock.h"

#include <math.h>

enum {
    FORMAT_VERSION = 1
};

static const char *or_null(const char *text)
{
    return text[0] != '\0' ? text : NULL;
}

static json_t *verdict_json(const struct summary *summary)
{
    json_t *figures = json_array();

    for (enum signal signal = 0; signal < SIGNAL_COUNT; signal++) {
        if (summary->verdict.rests_on[signal])
            json_array_append_new(figures, json_pack("{ss ss sf}", "name", signal_name(signal),
                                                     "unit", signal_unit(signal), "mean",
                                                     signals_mean(&summary->signals, signal)));
    }
    return json_pack("{ss ss so}", "kind", summary->verdict.kind, "text",
                     summary->verdict.text.data, "rests_on", figures);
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
        json_object_set_new(object, statistics[i].name,
                            isnan(value) ? json_null() : json_real(value));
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

json_t *summary_json(const struct summary *summary)
{
    const struct capture_header *header = summary->header;
    json_t *metrics = json_array();
    char started[SUMMARY_TIME_SIZE];

    summary_started(summary, started);
    for (size_t i = 0; i < header->metric_count; i++)
        json_array_append_new(metrics, metric_json(&header->metrics[i], &summary->metrics[i]));

    json_t *report = json_pack("{si sb so ss? ss? ss? ss}", "version", FORMAT_VERSION, "simulated",
                               header->simulated != 0, "gpu", gpu_json(header), "host",
                               or_null(header->host), "command", or_null(header->command),
                               "omitted", or_null(header->omitted), "started", started);
    json_object_update_new(report,
                           json_pack("{sf sf sf sI}", "rate_hz", 1 / to_seconds(header->period_ns),
                                     "seconds", to_seconds(summary->end_ns - summary->start_ns),
                                     "covered_seconds", to_seconds(summary->covered_ns), "samples",
                                     (json_int_t)summary->samples));
    json_object_update_new(report, json_pack("{so so so so}", "gaps", gaps_json(summary), "ending",
                                             ending_json(summary), "verdict", verdict_json(summary),
                                             "metrics", metrics));
    return report;
}
