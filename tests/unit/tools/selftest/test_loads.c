#include "base/clock.h"
#include "tools/selftest/loads.h"
#include "unit.h"

static const struct cuda_device_facts device = {132, 90, 3e12};
static struct work_log work;

/* Steps of 10 ms with as long a rest, which move 1 MB each. */
static void add_half_duty(int64_t from_ns, int64_t to_ns)
{
    for (int64_t at_ns = from_ns; at_ns < to_ns; at_ns += 20 * MS)
        work.steps[work.count++ % WORK_LOG_STEPS] = (struct work_step){at_ns, 0.01F, 1e6F};
}

static struct expectation expect(enum basis basis, int64_t from_ms, int64_t to_ms, bool has_gaps)
{
    return load_expect(basis, &device, &work,
                       (struct reading_span){from_ms * MS, to_ms * MS, has_gaps});
}

static void assert_range(struct expectation range, double value, double low, double high)
{
    assert_float_equal(range.value, value, 0.01);
    assert_float_equal(range.low, low, 0.01);
    assert_float_equal(range.high, high, 0.01);
}

static void an_even_load_keeps_its_margins(void **state)
{
    work.count = 0;
    add_half_duty(0, 100 * SECOND); /* more than the ring holds */
    assert_range(expect(BASIS_BUSY_TIME, 98005, 99005, false), 0.5, 0.45, 0.55);
    assert_range(expect(BASIS_BUSY_TIME, 98005, 99005, true), 0.5, 0.45, 0.55);
    assert_float_equal(expect(BASIS_PAYLOAD, 98005, 99005, false).value / 50e6, 1.06, 0.001);
}

static void a_pause_counts_as_far_as_the_readings_cover_it(void **state)
{
    work.count = 0;
    add_half_duty(0, 2000 * MS);
    add_half_duty(2400 * MS, 4000 * MS);
    assert_range(expect(BASIS_BUSY_TIME, 1000, 2000, false), 0.5, 0.45, 0.55);
    assert_range(expect(BASIS_BUSY_TIME, 1700, 2700, false), 0.3, 0.23, 0.37);
    /* Counters that lag have seen only half of these 200 ms of it. */
    assert_range(expect(BASIS_BUSY_TIME, 1200, 2200, false), 0.4, 0.35, 0.5);
    /* A set may have had all its turns in the pause, or none. */
    assert_range(expect(BASIS_BUSY_TIME, 1700, 2700, true), 0.3, 0, 0.55);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_even_load_keeps_its_margins),
        cmocka_unit_test(a_pause_counts_as_far_as_the_readings_cover_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
