#include "unit.h"

#include "base/clock.h"
#include "model/fields/field.h"
#include "sources/nvidia/sampler/plan.h"

#include <string.h>

static const struct chip chip = {.name = "GA100"};
static const char *absent, *two_passes, *broken;
static struct plan plan;

static bool starts(const char *metric, const char *prefix)
{
    return prefix != NULL && strncmp(metric, prefix, strlen(prefix)) == 0;
}

/* In place of CUPTI: anything fits in one pass, but for the prefixes that a test sets. */
enum status host_count_passes(const struct chip *on, const char *const *metrics, size_t count,
                              size_t *passes, struct reason *why)
{
    size_t needed = 1;

    for (size_t i = 0; i < count; i++) {
        if (starts(metrics[i], absent))
            return reason_set(why, STATUS_UNSUPPORTED, "no such metric");
        if (starts(metrics[i], broken))
            return reason_set(why, STATUS_ERROR, "broken");
        if (starts(metrics[i], two_passes))
            needed = 2;
    }
    *passes = needed;
    return STATUS_OK;
}

static int reset(void **state)
{
    plan_clear(&plan);
    plan = (struct plan){0};
    absent = two_passes = broken = NULL;
    plan_init(&plan);
    return 0;
}

static enum status make(enum packing packing)
{
    struct reason why;

    return plan_make(&plan, &chip, packing, &why);
}

static const struct plan_item *want(unsigned field_id)
{
    const struct plan_item *item = plan.items;

    assert_true(plan_want(&plan, field_id, NULL));
    while (item->field_id != field_id)
        item++;
    return item;
}

static void looser_packings_make_more_sets(void **state)
{
    static const size_t expected[] = {[PACK_TIGHT] = 2, [PACK_APART] = 4, [PACK_BARE] = 6};

    for (unsigned id = FIELD_GRAPHICS; id <= FIELD_FP64; id++)
        want(id);
    for (enum packing packing = PACK_TIGHT; packing <= PACK_BARE; packing++) {
        assert_int_equal(make(packing), STATUS_OK);
        assert_int_equal(plan.set_count, expected[packing]);
        for (size_t i = 0; i < plan.set_count; i++)
            assert_string_equal(plan.sets[i].metrics[0], CYCLES_METRIC);
    }
}

static void a_recipe_of_two_passes_gives_way_to_the_next(void **state)
{
    const struct plan_item *dram = want(FIELD_DRAM);

    two_passes = "dram__";
    assert_int_equal(make(PACK_TIGHT), STATUS_OK);
    assert_int_equal(dram->why.status, STATUS_OK);
    assert_true(starts(dram->recipe.terms[0].metric, "dramc__"));
}

static void an_absent_counter_costs_only_its_field(void **state)
{
    const struct plan_item *nvlink = want(FIELD_NVLINK_TX);
    const struct plan_item *sm = want(FIELD_SM);

    absent = "nvltx__";
    assert_int_equal(make(PACK_TIGHT), STATUS_OK);
    assert_int_equal(nvlink->why.status, STATUS_UNSUPPORTED);
    assert_int_equal(sm->why.status, STATUS_OK);
}

static void a_failure_of_the_library_is_not_blamed_on_the_chip(void **state)
{
    const struct plan_item *sm = want(FIELD_SM);

    broken = "sm__";
    assert_int_equal(make(PACK_TIGHT), STATUS_ERROR);
    broken = NULL;
    assert_int_equal(make(PACK_TIGHT), STATUS_OK);
    assert_int_equal(sm->why.status, STATUS_OK);
}

static void percents_become_ratios_and_sums_become_rates(void **state)
{
    const struct plan_item *dram = want(FIELD_DRAM);
    const struct plan_item *pcie = want(FIELD_PCIE_TX);
    const double of_dram[] = {1e9, 30, 20};
    const double of_pcie[] = {1e9, 500};

    assert_int_equal(make(PACK_BARE), STATUS_OK);
    assert_float_equal(plan_evaluate(dram, &plan.sets[0], of_dram, 0.1), 0.5, 1e-6);
    assert_float_equal(plan_evaluate(pcie, &plan.sets[1], of_pcie, 0.1), 5000, 1e-3);
}

static void the_period_is_too_short_for_occupancy_to_wrap(void **state)
{
    want(FIELD_OCCUPANCY);
    assert_int_equal(make(PACK_TIGHT), STATUS_OK);
    assert_true(to_seconds(set_longest_period_ns(&plan.sets[0])) * 3e9 * 64 < UINT32_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(looser_packings_make_more_sets, reset),
        cmocka_unit_test_setup(a_recipe_of_two_passes_gives_way_to_the_next, reset),
        cmocka_unit_test_setup(an_absent_counter_costs_only_its_field, reset),
        cmocka_unit_test_setup(a_failure_of_the_library_is_not_blamed_on_the_chip, reset),
        cmocka_unit_test_setup(percents_become_ratios_and_sums_become_rates, reset),
        cmocka_unit_test_setup(the_period_is_too_short_for_occupancy_to_wrap, reset),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
