#include "tools/report/json/parts.h"

#include "analysis/comparison.h"

static json_t *side_json(const struct kernel_change *change, size_t run)
{
    const struct kernel_row *row = change->rows[run];

    if (row == NULL)
        return json_null();
    return json_pack("{so so ss}", "calls", number_json(change->calls[run]), "seconds",
                     seconds_json(change->ns[run]), "limit", use_name(row->limit.use));
}

static json_t *pair_json(const struct summary *before, const struct summary *after)
{
    struct run_comparison comparison;
    json_t *kernels = json_array();

    comparison_make(&comparison, before->analysis, after->analysis);
    FOR_EACH(change, comparison.kernels)
        json_array_append_new(kernels,
                              json_pack("{ss ss so so}", "name", change_row(change)->name,
                                        "full_name", change_row(change)->full_name, "before",
                                        side_json(change, 0), "after", side_json(change, 1)));
    arena_free(&comparison.arena);
    return json_pack("{sI sI sb so}", "gpu_before", (json_int_t)before->header->gpu_index,
                     "gpu_after", (json_int_t)after->header->gpu_index, "per_step",
                     comparison.per_step, "kernels", kernels);
}

json_t *comparison_json(const struct capture_report *report, const struct capture_report *baseline)
{
    json_t *changes = json_array();

    for (size_t i = 0; i < report->gpu_count && i < baseline->gpu_count; i++)
        json_array_append_new(changes, pair_json(baseline->gpus[i], report->gpus[i]));
    return json_pack("{si so so so}", "version", REPORT_JSON_VERSION, "changes", changes, "before",
                     report_json(baseline), "after", report_json(report));
}
