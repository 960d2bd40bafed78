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

void comparison_make(struct run_comparison *comparison, const struct run_analysis *before,
                     const struct run_analysis *after)
{
    const struct run_analysis *runs[2] = {before, after};
    struct text_map changes = {0};

    *comparison =
        (struct run_comparison){.per_step = before->traced && after->traced &&
                                            before->steps.count > 0 && after->steps.count > 0};
    for (size_t run = 0; run < 2; run++) {
        double steps = (double)runs[run]->steps.count;
        /* Matched by the demangled name, since a mangled one can differ from build to build. */
        FOR_EACH(each, runs[run]->table.kernels) {
            const struct kernel_row *row = *each;
            struct kernel_change *change = text_map_put(&changes, row->full_name, sizeof(*change));
            if (change->rows[run] == NULL)
                change->rows[run] = row;
            change->calls[run] +=
                comparison->per_step ? (double)row->step_calls / steps : (double)row->calls;
            change->ns[run] += comparison->per_step ? row->step_ns / steps : row->total_ns;
        }
    }
    FOR_EACH_ENTRY(entry, changes)
        *ARRAY_ADD(&comparison->arena, &comparison->kernels) =
            *(struct kernel_change *)entry->value;
    if (changes.count > 0)
        qsort(comparison->kernels.items, changes.count, sizeof(struct kernel_change),
              greater_change_first);
    text_map_free(&changes);
}
