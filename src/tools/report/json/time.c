/* The verdict, the findings, and how the time was spent. */
#include "tools/report/json/parts.h"

#include "analysis/signals.h"

static json_t *verdict_json(const struct run_analysis *analysis)
{
    json_t *figures = json_array();

    for (enum signal signal = 0; signal < SIGNAL_COUNT; signal++) {
        if (analysis->verdict.rests_on[signal])
            json_array_append_new(figures,
                                  json_pack("{ss ss so}", "name", signal_name(signal), "unit",
                                            signal_unit(signal), "mean",
                                            number_json(analysis->breakdown.means[signal])));
    }
    return json_pack("{ss ss so}", "kind", analysis->verdict.kind, "text", analysis->verdict.text,
                     "rests_on", figures);
}

static json_t *with_span(json_t *object, struct time_span span)
{
    json_object_set_new(object, "start_seconds", seconds_json((double)span.start_ns));
    json_object_set_new(object, "seconds", seconds_json((double)span_ns(span)));
    return object;
}

static json_t *step_json(const struct run_step *step)
{
    return with_span(json_pack("{sI}", "number", (json_int_t)step->number), step->span);
}

static json_t *steps_json(const struct run_steps *steps)
{
    if (steps->count == 0)
        return json_null();

    json_t *slowest = json_array();
    for (size_t i = 0; i < SLOWEST_STEPS && steps->slowest[i].number > 0; i++)
        json_array_append_new(slowest, step_json(&steps->slowest[i]));
    return json_pack("{sI ss so so so so so so}", "count", (json_int_t)steps->count, "found_by",
                     steps->found_by, "mean_seconds", seconds_json(steps->mean_ns), "p5_seconds",
                     seconds_json(steps->p5_ns), "median_seconds", seconds_json(steps->median_ns),
                     "p95_seconds", seconds_json(steps->p95_ns), "typical",
                     step_json(&steps->typical), "slowest", slowest);
}

json_t *throughput_json(const struct throughput *throughput)
{
    return json_pack(
        "{so so ss? ss? so so}", "flops_per_second", number_json(throughput->flops_per_s),
        "peak_flops_per_second", number_json(throughput->peak_flops_per_s), "format",
        throughput->why_no_flops == NULL ? number_format_name(throughput->format) : NULL,
        "why_no_flops", throughput->why_no_flops, "bytes_per_second",
        number_json(throughput->bytes_per_s), "peak_bytes_per_second",
        number_json(throughput->peak_bytes_per_s));
}

json_t *time_json(const struct run_analysis *analysis)
{
    json_t *phases = json_array(), *uses = json_array(), *findings = json_array();
    json_t *throughput = throughput_json(&analysis->throughput);

    FOR_EACH(phase, analysis->phases.list)
        json_array_append_new(
            phases, with_span(json_pack("{ss}", "kind", phase_name(phase->kind)), phase->span));
    for (enum time_use use = 0; use < USE_COUNT; use++) {
        if (analysis->breakdown.shares[use] > 0 && breakdown_is_known(&analysis->breakdown))
            json_array_append_new(uses, json_pack("{ss ss sf}", "kind", use_name(use), "label",
                                                  use_label(use), "share",
                                                  analysis->breakdown.shares[use]));
    }
    FOR_EACH(finding, analysis->findings)
        json_array_append_new(findings,
                              json_pack("{ss ss so so ss ss}", "kind", finding->kind, "evidence",
                                        finding->evidence, "gain", number_json(finding->gain_share),
                                        "gain_seconds", seconds_json(finding->gain_ns), "gain_of",
                                        finding->gain_of, "advice", finding->advice));
    json_object_set_new(throughput, "assumes", json_pack("s?", analysis->assumption));
    return json_pack("{so so so sb so so so}", "verdict", verdict_json(analysis), "phases", phases,
                     "step", steps_json(&analysis->steps), "time_is_traced", analysis->traced,
                     "time", uses, "throughput", throughput, "findings", findings);
}
