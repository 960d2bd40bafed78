#include "unit.h"

#include "services/jobs/tally.h"

#include <math.h>

#define assert_near(actual, expected) assert_true(fabs((actual) - (expected)) <= 1e-6 * (expected))

enum {
    LONGEST_GAP = 15
};

struct meter {
    struct gauge_tally power;
    struct energy_tally energy;
};

static void read_both(struct meter *meter, double watts, double joules, double at)
{
    gauge_tally_sample(&meter->power, watts, at, LONGEST_GAP);
    energy_tally_sample(&meter->energy, &meter->power, joules, at);
}

static void expect(const struct meter *meter, double joules, double counted, double integrated)
{
    struct energy_total total = energy_tally_total(&meter->energy, &meter->power);

    assert_near(total.joules, joules);
    assert_near(total.counter_seconds, counted);
    assert_near(total.integrated_seconds, integrated);
}

static void a_mean_is_weighted_by_time_and_skips_gaps(void **state)
{
    struct gauge_tally gauge = {0};

    (void)state;
    gauge_tally_sample(&gauge, 100, 0, LONGEST_GAP);
    assert_near(gauge_tally_mean(&gauge), 100);
    gauge_tally_sample(&gauge, 100, 9, LONGEST_GAP);
    gauge_tally_sample(&gauge, 300, 10, LONGEST_GAP);
    gauge_tally_sample(&gauge, 700, 100, LONGEST_GAP);
    gauge.joined = false;
    gauge_tally_sample(&gauge, 50, 101, LONGEST_GAP);
    assert_near(gauge.seconds, 10);
    assert_near(gauge_tally_mean(&gauge), 110);
    assert_near(gauge.min, 50);
    assert_near(gauge.max, 700);
}

static void the_counter_outranks_power_and_spans_gaps(void **state)
{
    struct meter meter = {0};

    (void)state;
    read_both(&meter, 100, 5000, 0);
    read_both(&meter, 100, 7000, 5);
    read_both(&meter, 100, 57000, 105);
    expect(&meter, 52000, 105, 0);
}

static void power_bridges_a_reset_of_the_counter(void **state)
{
    struct meter meter = {0};

    (void)state;
    read_both(&meter, 100, 5000, 0);
    read_both(&meter, 100, 6000, 5);
    read_both(&meter, 300, 10, 10);
    read_both(&meter, 300, 1510, 15);
    expect(&meter, 1000 + 1000 + 1500, 10, 5);
}

static void a_reset_in_a_gap_leaves_the_gap_unaccounted(void **state)
{
    struct meter meter = {0};

    (void)state;
    read_both(&meter, 100, 5000, 0);
    read_both(&meter, 100, 5500, 5);
    read_both(&meter, 100, 10, 500);
    expect(&meter, 500, 5, 0);
}

static void one_false_zero_does_not_add_the_counters_whole_past(void **state)
{
    struct meter meter = {0};

    (void)state;
    read_both(&meter, 100, 9e8, 0);
    read_both(&meter, 100, 0, 5);
    read_both(&meter, 100, 9e8 + 1000, 10);
    expect(&meter, 1000, 0, 10);
}

static void a_job_of_a_year_is_whole(void **state)
{
    struct meter meter = {0};
    const int seconds = 365 * 86400;

    (void)state;
    for (int at = 0; at <= seconds; at += 10)
        read_both(&meter, 333.3, 1e9 + 333.3 * at, at);
    expect(&meter, 333.3 * seconds, seconds, 0);
    assert_near(gauge_tally_mean(&meter.power), 333.3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mean_is_weighted_by_time_and_skips_gaps),
        cmocka_unit_test(the_counter_outranks_power_and_spans_gaps),
        cmocka_unit_test(power_bridges_a_reset_of_the_counter),
        cmocka_unit_test(a_reset_in_a_gap_leaves_the_gap_unaccounted),
        cmocka_unit_test(one_false_zero_does_not_add_the_counters_whole_past),
        cmocka_unit_test(a_job_of_a_year_is_whole),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
