#include "unit.h"

#include "tools/record/budget.h"

#include <string.h>

static const struct chip hopper = {.name = "GH100"};
static struct budget budget;
static struct reason why;

static enum status make(int64_t rate_hz, int64_t duration_ns, size_t available_mib)
{
    struct demand demand = {.rate_hz = rate_hz, .duration_ns = duration_ns, .counter_count = 9};

    return budget_make(&demand, &hopper, available_mib * MIB, &budget, &why);
}

static void live_memory_does_not_depend_on_duration(void **state)
{
    assert_int_equal(make(10000, SECOND, 8000), STATUS_OK);

    struct budget brief = budget;
    assert_int_equal(make(10000, NEVER, 8000), STATUS_OK);
    assert_false(budget.burst);
    assert_int_equal(budget.session.buffer_bytes, brief.session.buffer_bytes);
    assert_int_equal(budget.most_room_ns, brief.most_room_ns);
    assert_int_equal(make(10000, NEVER, 400), STATUS_OK);
    assert_true(budget.most_room_ns < brief.most_room_ns);
}

static void only_the_fastest_live_rates_keep_a_blank_image(void **state)
{
    assert_int_equal(make(15000, NEVER, 8000), STATUS_OK);
    assert_false(budget.session.keeps_blank);
    assert_int_equal(make(20000, NEVER, 8000), STATUS_OK);
    assert_true(budget.session.keeps_blank && !budget.burst);
    assert_int_equal(make(20000, NEVER, 800), STATUS_ERROR);
}

static void a_burst_has_room_for_every_sample(void **state)
{
    assert_int_equal(make(100000, 2 * SECOND, 8000), STATUS_OK);
    assert_true(budget.burst && budget.most_room_ns > 2 * SECOND);
    assert_true(budget.session.buffer_bytes > (size_t)200000 * 10700);
}

static void what_does_not_fit_is_refused(void **state)
{
    assert_int_equal(make(100000, 2 * SECOND, 5000), STATUS_ERROR);
    assert_non_null(strstr(why.text, "5000 MiB are available"));
    assert_int_equal(make(100000, 4 * SECOND, 100000), STATUS_ERROR);
    assert_non_null(strstr(why.text, "hold 3.6 s"));
    assert_int_equal(make(10000, SECOND, 200), STATUS_ERROR);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(live_memory_does_not_depend_on_duration),
        cmocka_unit_test(only_the_fastest_live_rates_keep_a_blank_image),
        cmocka_unit_test(a_burst_has_room_for_every_sample),
        cmocka_unit_test(what_does_not_fit_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
