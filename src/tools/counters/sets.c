#include "tools/counters/sets.h"

#include "sources/nvidia/catalog/split.h"

#include <stdio.h>

json_t *counters_set_new(const struct chip *chip, const char *const *metrics, size_t count)
{
    json_t *names = json_array();

    for (size_t i = 0; i < count; i++)
        json_array_append_new(names, json_string(metrics[i]));
    return json_pack("{so sb}", "metrics", names, "may_overflow",
                     metrics_exceed_slots(chip, metrics, count));
}

static void print_set(const json_t *set, size_t number)
{
    const json_t *item;
    size_t at;

    printf("\nSet %zu", number);
    json_array_foreach(json_object_get(set, "fields"), at, item)
        printf("%s%lld", at == 0 ? ", for " : ", ", json_integer_value(item));
    puts(":");
    json_array_foreach(json_object_get(set, "metrics"), at, item)
        printf("  %s\n", json_string_value(item));
    if (json_is_true(json_object_get(set, "may_overflow")))
        puts("  Warning: this may take more wide counters than an SM has, and then a busy GPU\n"
             "  overflows the sampling buffer.");
}

void counters_print_sets(const json_t *report)
{
    const json_t *set;
    size_t at;

    json_array_foreach(json_object_get(report, "sets"), at, set)
        print_set(set, at + 1);
}
