#include "base/clock.h"
#include "model/fields/range.h"
#include "sources/nvidia/sampler/sample_checks.h"
#include "unit.h"

#include <math.h>
#include <string.h>

static void time_stamps_and_cycles_must_move(void **state)
{
    const struct sample sample = {100, 200};

    assert_null(sample_freeze(&sample, 1, 200, 100));
    assert_non_null(strstr(sample_freeze(&sample, 1, 200, 200), "time stamps"));
    assert_non_null(strstr(sample_freeze(&(struct sample){200, 200}, 1, 200, 100), "time stamps"));
    assert_non_null(strstr(sample_freeze(&sample, 0, 200, 100), "cycles"));
    assert_non_null(strstr(sample_freeze(&sample, NAN, 200, 100), "cycles"));
}

static void only_a_value_within_the_slack_is_brought_into_range(void **state)
{
    double high = 104, low = -4;

    assert_true(value_fit(&high, 100, 5) && high == 100);
    assert_true(value_fit(&low, 100, 5) && low == 0);
    assert_false(value_fit(&(double){106}, 100, 5));
    assert_false(value_fit(&(double){-6}, 100, 5));
    assert_false(value_fit(&(double){NAN}, 100, 5));
}

/* The first of `count` batches, 100 ms apart, that finds the session silent; or 0. */
static int first_silent(struct silence *silence, int count, int64_t covered_ns)
{
    for (int i = 1; i <= count; i++) {
        if (silence_note_batch(silence, covered_ns, false, silence->decoded_ns + 100 * MS))
            return i;
    }
    return 0;
}

static void silence_is_noticed_after_two_samples_and_their_arrival(void **state)
{
    struct silence silence = silence_begin(100 * MS, 150 * MS, SECOND);

    assert_int_equal(first_silent(&silence, 10, 0), 4);
}

static void a_trickle_of_samples_is_silence_too(void **state)
{
    struct silence silence = silence_begin(10 * MS, 150 * MS, 0);

    assert_int_equal(first_silent(&silence, 10, 50 * MS), 4);
}

static void a_slow_clock_is_not_silence_and_a_fast_one_hides_none(void **state)
{
    struct silence silence = silence_begin(10 * MS, 150 * MS, 0);

    assert_int_equal(first_silent(&silence, 100000, 99900000), 0);
    assert_int_equal(first_silent(&silence, 100000, 100100000), 0);
    assert_int_equal(first_silent(&silence, 10, 0), 2);
}

static void what_a_full_image_has_lost_is_not_silence(void **state)
{
    struct silence silence = silence_begin(10 * MS, 150 * MS, 0);

    assert_false(silence_note_batch(&silence, SECOND, true, 5 * SECOND));
    assert_int_equal(first_silent(&silence, 10, 100 * MS), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(time_stamps_and_cycles_must_move),
        cmocka_unit_test(only_a_value_within_the_slack_is_brought_into_range),
        cmocka_unit_test(silence_is_noticed_after_two_samples_and_their_arrival),
        cmocka_unit_test(a_trickle_of_samples_is_silence_too),
        cmocka_unit_test(a_slow_clock_is_not_silence_and_a_fast_one_hides_none),
        cmocka_unit_test(what_a_full_image_has_lost_is_not_silence),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
