#include "base/clock.h"
#include "base/util.h"
#include "unit.h"

static void durations_take_units_fractions_and_several_parts(void **state)
{
    static const struct {
        const char *text;
        int64_t ns;
    } cases[] = {{"90", 90 * SECOND},
                 {"0", 0},
                 {"1.5s", 1500 * MS},
                 {".25", 250 * MS},
                 {"250ms", 250 * MS},
                 {"7us", 7000},
                 {"3ns", 3},
                 {"10m", 600 * SECOND},
                 {"1h30m", 5400 * SECOND},
                 {"1d", 86400 * SECOND},
                 {"1m1ms", 60001 * MS},
                 {"0.3s", 300 * MS}};

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        int64_t ns = -1;
        assert_true(parse_duration(cases[i].text, &ns));
        assert_int_equal(ns, cases[i].ns);
    }
}

static void a_bad_duration_is_refused_and_changes_nothing(void **state)
{
    static const char *const cases[] = {"",    "s",   ".",     "-1",    "+1",   " 1",
                                        "1 ",  "1 s", "1w",    "1m30",  "1e3",  "0x10",
                                        "inf", "nan", "1.2.3", "1s-1s", "1sec", "9999999999h"};

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        int64_t ns = 42;
        if (parse_duration(cases[i], &ns))
            fail_msg("\"%s\" was accepted", cases[i]);
        assert_int_equal(ns, 42);
    }
}

static void a_timer_is_never_early_or_negative(void **state)
{
    assert_int_equal(clock_timeval(1).tv_usec, 1);
    assert_int_equal(clock_timeval(2 * SECOND - 1).tv_sec, 2);
    assert_int_equal(clock_timeval(2 * SECOND - 1).tv_usec, 0);
    assert_int_equal(clock_timeval(-SECOND).tv_sec, 0);
    assert_int_equal(clock_timeval(-SECOND).tv_usec, 0);
    assert_int_equal(clock_timeval(NEVER).tv_sec, NEVER / SECOND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_take_units_fractions_and_several_parts),
        cmocka_unit_test(a_bad_duration_is_refused_and_changes_nothing),
        cmocka_unit_test(a_timer_is_never_early_or_negative),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
