#include "tools/counters/sets.h"

#include "sources/nvidia/catalog/split.h"

#include <inttypes.h>
#include <stdio.h>

struct listed_set *counters_add_set(struct counters_report *report, const struct chip *chip,
                                    const char *const *metrics, size_t count)
{
    struct listed_set *set = ARRAY_ADD(&report->arena, &report->sets);

    for (size_t i = 0; i < count; i++)
        *ARRAY_ADD(&report->arena, &set->metrics) = metrics[i];
    set->may_overflow = metrics_exceed_slots(chip, metrics, count);
    return set;
}

void counters_print_sets(const struct counters_report *report)
{
    FOR_EACH(set, report->sets) {
        printf("\nSet %td", set - report->sets.items + 1);
        FOR_EACH(id, set->fields)
            printf("%s%" PRId64, id == set->fields.items ? ", for " : ", ", *id);
        puts(":");
        FOR_EACH(metric, set->metrics)
            printf("  %s\n", *metric);
        if (set->may_overflow)
            puts("  Warning: this may take more wide counters than an SM has, and then a busy GPU\n"
                 "  overflows the sampling buffer.");
    }
}
