#include "services/jobs/gaps.h"
#include "unit.h"

/* Not watched from 0 to 1, and from 4 on. */
static struct gaps with_open_gap(void)
{
    struct gaps gaps = {0};

    gaps_note(&gaps, true, 1);
    gaps_note(&gaps, false, 4);
    gaps_note(&gaps, false, 6);
    return gaps;
}

static void an_open_gap_counts_up_to_the_end(void **state)
{
    struct gaps gaps = with_open_gap();

    assert_float_equal(gaps_seconds(&gaps, 8), 5, 0);
    assert_float_equal(gaps_seconds(&gaps, 5), 2, 0);
    assert_float_equal(gaps_seconds(&gaps, 3), 1, 0);
}

static void a_gap_that_closes_after_the_end_counts_up_to_the_end(void **state)
{
    struct gaps gaps = with_open_gap();

    gaps_note(&gaps, true, 7);
    gaps_note(&gaps, true, 9);
    assert_float_equal(gaps_seconds(&gaps, 8), 4, 0);
    assert_float_equal(gaps_seconds(&gaps, 5), 2, 0);
    assert_float_equal(gaps_seconds(&gaps, 3), 1, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_open_gap_counts_up_to_the_end),
        cmocka_unit_test(a_gap_that_closes_after_the_end_counts_up_to_the_end),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
