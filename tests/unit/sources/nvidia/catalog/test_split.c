#include "unit.h"

#include "sources/nvidia/catalog/split.h"

#include <stdlib.h>

static const struct chip chip = {.name = "GA100"};
static int calls_until_failure;

/* In place of CUPTI: a metric's name is its size, and a pass holds ten. */
enum status host_count_passes(const struct chip *on, const char *const *metrics, size_t count,
                              size_t *passes, struct reason *why)
{
    size_t total = 0;

    if (calls_until_failure > 0 && --calls_until_failure == 0)
        return reason_set(why, STATUS_ERROR, "broken");
    for (size_t i = 0; i < count; i++)
        total += strtoul(metrics[i], NULL, 10);
    *passes = (total + 9) / 10;
    return STATUS_OK;
}

static const char *const sizes[] = {"4", "4", "25", "4", "6", "6", "6"};

static void another_order_beats_the_given_one(void **state)
{
    struct split split;
    struct reason why;
    uint64_t placed = 0;

    assert_int_equal(split_metrics(&chip, sizes, ARRAY_LEN(sizes), &split, &why), STATUS_OK);
    assert_int_equal(split.passes, 6);
    assert_int_equal(split.passes_alone[2], 3);
    assert_int_equal(split.set_count, 3);
    for (size_t i = 0; i < split.set_count; i++) {
        const char *members[SPLIT_MAX_METRICS];
        size_t passes = 0;
        host_count_passes(&chip, members, split_members(split.sets[i], sizes, members), &passes,
                          &why);
        assert_int_equal(passes, 1);
        assert_int_equal(placed & split.sets[i], 0);
        placed |= split.sets[i];
    }
    assert_int_equal(placed, 0x7b);
}

static void a_failure_at_any_call_fails_the_split(void **state)
{
    struct split split;
    struct reason why;
    enum status status;
    int call = 0;

    do {
        calls_until_failure = ++call;
        status = split_metrics(&chip, sizes, ARRAY_LEN(sizes), &split, &why);
        assert_int_equal(status, calls_until_failure == 0 ? STATUS_ERROR : STATUS_OK);
    } while (status != STATUS_OK);
    calls_until_failure = 0;
    assert_true(call > 10);
}

static void the_limits_on_the_count_hold(void **state)
{
    const char *many[SPLIT_MAX_METRICS + 1];
    struct split split;
    struct reason why;

    for (size_t i = 0; i < ARRAY_LEN(many); i++)
        many[i] = "6";
    assert_int_equal(split_metrics(&chip, many, SPLIT_MAX_METRICS, &split, &why), STATUS_OK);
    assert_int_equal(split.set_count, SPLIT_MAX_METRICS);
    assert_int_equal(split_metrics(&chip, many, ARRAY_LEN(many), &split, &why), STATUS_ERROR);
    assert_int_equal(split_metrics(&chip, many, 0, &split, &why), STATUS_ERROR);
}

static void slots_are_counted_once_for_each_base_metric(void **state)
{
    const char *const metrics[] = {"sm__warps_active.avg", "sm__warps_active.max",
                                   "dram__bytes.sum", "sm__cycles_active.avg"};
    const struct chip ranges = {.name = "GA100", .for_ranges = true};

    assert_false(metrics_exceed_slots(&chip, metrics, 3));
    assert_true(metrics_exceed_slots(&chip, metrics, 4));
    assert_false(metrics_exceed_slots(&ranges, metrics, 4));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_order_beats_the_given_one),
        cmocka_unit_test(a_failure_at_any_call_fails_the_split),
        cmocka_unit_test(the_limits_on_the_count_hold),
        cmocka_unit_test(slots_are_counted_once_for_each_base_metric),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
