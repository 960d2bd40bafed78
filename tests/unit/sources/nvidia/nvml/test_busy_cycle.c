/* On a simulated clock, against a driver that spins as an H200's does. */
#include "unit.h"

#include "base/clock.h"
#include "base/util.h"
#include "sources/nvidia/nvml/busy_cycle.h"

#define CALL_NS (3 * MS)
#define CYCLE_NS (BUSY_CYCLE_MS * MS)

struct costs {
    int64_t spun_ns, waited_ns, longest_wait_ns;
    int spins;
};

static struct busy_cycle cycle;

/* The firmware is busy from `busy_at_ns` for 13 ms of each cycle. */
static struct costs make_calls(int64_t from_ns, int64_t interval_ns, int count, int64_t busy_at_ns,
                               int64_t call_ns)
{
    struct costs costs = {0};

    for (int i = 0; i < count; i++) {
        int64_t due_ns = from_ns + i * interval_ns, wait_ns = busy_cycle_wait_ns(&cycle, due_ns);
        int64_t spin_ns = max_i64(13 * MS - (due_ns + wait_ns - busy_at_ns) % CYCLE_NS, 0);
        busy_cycle_learn(&cycle, due_ns + wait_ns, call_ns + spin_ns);
        costs.spun_ns += spin_ns;
        costs.spins += spin_ns >= 2 * MS;
        costs.waited_ns += wait_ns;
        costs.longest_wait_ns = max_i64(costs.longest_wait_ns, wait_ns);
    }
    return costs;
}

static int forget(void **state)
{
    cycle = (struct busy_cycle){0};
    return 0;
}

static void calls_that_always_meet_the_busy_time_spin_once(void **state)
{
    struct costs costs = make_calls(SECOND + 95 * MS, SECOND, 200, 94 * MS, CALL_NS);

    assert_int_equal(costs.spins, 1);
    assert_in_range(costs.longest_wait_ns, 10 * MS, 13 * MS);
}

static void calls_that_never_meet_it_never_wait(void **state)
{
    assert_int_equal(make_calls(SECOND + 50 * MS, SECOND, 200, 27 * MS, CALL_NS).waited_ns, 0);
}

static void calls_at_every_point_of_the_cycle_come_to_avoid_it(void **state)
{
    make_calls(SECOND, 1007 * MS, 100, 27 * MS, CALL_NS);
    struct costs costs = make_calls(102 * SECOND, 1007 * MS, 100, 27 * MS, CALL_NS);

    assert_int_equal(costs.spins, 0);
    assert_in_range(costs.spun_ns + costs.waited_ns, 91 * MS, 92 * MS); /* 13 + 12 + ... + 1 */
}

static void a_busy_time_that_has_moved_is_forgotten(void **state)
{
    make_calls(SECOND + 28 * MS, SECOND, 10, 27 * MS, CALL_NS);
    assert_int_equal(make_calls(302 * SECOND + 28 * MS, SECOND, 10, 60 * MS, CALL_NS).waited_ns, 0);
}

static void a_call_that_is_dear_at_any_time_is_not_put_off_further_and_further(void **state)
{
    make_calls(SECOND + 50 * MS, SECOND, 300, 27 * MS, 9 * MS);
    assert_int_equal(make_calls(302 * SECOND + 50 * MS, SECOND, 10, 27 * MS, 9 * MS).waited_ns, 0);
}

static void nothing_waits_for_a_busy_time_that_is_too_long(void **state)
{
    busy_cycle_learn(&cycle, SECOND, CALL_NS);
    busy_cycle_learn(&cycle, 2 * SECOND, SECOND);
    assert_int_equal(busy_cycle_wait_ns(&cycle, 3 * SECOND), 0);
    busy_cycle_learn(&cycle, 3 * SECOND, CALL_NS + 15 * MS);
    busy_cycle_learn(&cycle, 4 * SECOND + 15 * MS, CALL_NS + 15 * MS);
    assert_int_equal(busy_cycle_wait_ns(&cycle, 5 * SECOND + 9 * MS), 0);
    assert_int_equal(busy_cycle_wait_ns(&cycle, 5 * SECOND + 10 * MS), BUSY_LONGEST_MS * MS);
}

#define TEST(function) cmocka_unit_test_setup(function, forget)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(calls_that_always_meet_the_busy_time_spin_once),
        TEST(calls_that_never_meet_it_never_wait),
        TEST(calls_at_every_point_of_the_cycle_come_to_avoid_it),
        TEST(a_busy_time_that_has_moved_is_forgotten),
        TEST(a_call_that_is_dear_at_any_time_is_not_put_off_further_and_further),
        TEST(nothing_waits_for_a_busy_time_that_is_too_long),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
