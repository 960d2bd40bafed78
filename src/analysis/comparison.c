#include "analysis/comparison.h"

#include "base/text_map.h"

#include <string.h>

static int greater_change_first(const void *a, const void *b)
{
    const struct kernel_change *x = a, *y = b;
    double difference = fabs(y->ns[1] - y->ns[0]) - fabs(x->ns[1] - x->ns[0]);

    if (difference != 0)
        return difference > 0 ? 1 : -1;
    return strcmp(change_row(x)->full_name, change_row(y)->full_name);
}

/* The calls and time of each kernel in one step, on average. */
static void count_steps(struct kernel_change **changes, size_t run,
                        const struct run_analysis *analysis)
{
    const struct run_input *input = analysis->input;
    struct time_span span = analysis->steps.span;
    struct run_launch launch;

    input->restart(input->context);
    while (input->next_launch(input->context, &launch) && launch.start_ns < span.end_ns) {
        struct kernel_change *change = changes[launch.operation];
        if (change != NULL && launch.start_ns >= span.start_ns) {
            change->calls[run] += 1 / (double)analysis->steps.count;
            change->ns[run] +=
                (double)(launch.end_ns - launch.start_ns) / (double)analysis->steps.count;
        }
    }
}

/* Kernels are matched by their demangled names, since mangled ones can differ between builds. */
static void add_run(struct text_map *by_name, size_t run, const struct run_analysis *analysis,
                    bool per_step)
{
    struct kernel_change **changes =
        xcalloc(analysis->input->operation_count + 1, sizeof(struct kernel_change *));

    FOR_EACH(each, analysis->table.kernels) {
        const struct kernel_row *row = *each;
        struct kernel_change *change = text_map_put(by_name, row->full_name, sizeof(*change));
        changes[row - analysis->table.rows] = change;
        if (change->rows[run] == NULL)
            change->rows[run] = row;
        change->calls[run] += per_step ? 0 : (double)row->calls;
        change->ns[run] += per_step ? 0 : row->total_ns;
    }
    if (per_step)
        count_steps(changes, run, analysis);
    free(changes);
}

void comparison_make(struct run_comparison *comparison, const struct run_analysis *before,
                     const struct run_analysis *after)
{
    struct text_map changes = {0};

    *comparison =
        (struct run_comparison){.per_step = before->traced && after->traced &&
                                            before->steps.count > 0 && after->steps.count > 0};
    add_run(&changes, 0, before, comparison->per_step);
    add_run(&changes, 1, after, comparison->per_step);
    FOR_EACH_ENTRY(entry, changes)
        *ARRAY_ADD(&comparison->arena, &comparison->kernels) =
            *(struct kernel_change *)entry->value;
    if (changes.count > 0)
        qsort(comparison->kernels.items, changes.count, sizeof(struct kernel_change),
              greater_change_first);
    text_map_free(&changes);
}
