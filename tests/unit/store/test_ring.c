#include "base/clock.h"
#include "store/ring.h"
#include "unit.h"

#include <stdlib.h>

#define FOR_EVER (INT64_C(1) << 50)

static struct ring ring, other;
static struct history_budget budget;

static int stop(void **state)
{
    ring_clear(&ring, &budget);
    ring_clear(&other, &budget);
    ring = other = (struct ring){0};
    assert_int_equal(budget.bytes, 0);
    assert_int_equal(budget.guest_bytes, 0);
    return 0;
}

/* Sample n has the value n and the time n + 1. */
static void add(struct ring *to, size_t count, int64_t keep_ns, int64_t guest_keep_ns)
{
    for (size_t i = 0; i < count; i++)
        ring_add(to, &budget, (struct retention){keep_ns, guest_keep_ns},
                 (struct stored_sample){(int64_t)to->end + 1, .integer = (int64_t)to->end});
}

static void a_cursor_gets_each_sample_once_or_is_told(void **state)
{
    struct sample_cursor cursor = {0};
    struct stored_sample sample;
    int64_t expected = 0;
    unsigned overruns = 0, seed = 1;

    for (int step = 0; step < 5000; step++) {
        int64_t keep_ns = 1 + rand_r(&seed) % 300;
        size_t count = (size_t)rand_r(&seed) % 40;
        add(&ring, count, keep_ns, 0);
        int64_t oldest = count > 0 ? (int64_t)ring.end - 1 - keep_ns : 0;
        for (bool first = true; ring_next(&ring, &cursor, &sample); first = false) {
            assert_int_equal(cursor.overrun, first && oldest > expected);
            overruns += cursor.overrun;
            cursor.overrun = false;
            expected = max_i64(expected, oldest);
            assert_int_equal(sample.integer, expected++);
        }
        assert_int_equal(expected, ring.end);
        assert_int_equal(budget.bytes, ring.capacity * sizeof(sample));
    }
    assert_in_range(overruns, 100, 1000);
}

static void a_search_finds_the_first_sample_from_a_time_on(void **state)
{
    add(&ring, 1000, 100, 0);
    for (int64_t from_ns = 890; from_ns <= 1001; from_ns++) {
        struct sample_cursor cursor = ring_seek(&ring, from_ns);
        assert_int_equal(cursor.position, max_i64(from_ns, 900) - 1);
        assert_false(cursor.overrun);
    }
}

static void memory_follows_what_is_asked_for(void **state)
{
    add(&ring, 5000, 1000, 0);
    assert_int_equal(budget.bytes, 1024 * 16);
    add(&ring, 100, 10, 0);
    assert_in_range(budget.bytes, 16 * 16, 32 * 16);
}

static void a_cursor_outlives_a_clearing(void **state)
{
    struct sample_cursor cursor = {0};
    struct stored_sample sample;

    add(&ring, 3, 100, 0);
    ring_clear(&ring, &budget);
    add(&ring, 1, 100, 0);
    assert_true(ring_next(&ring, &cursor, &sample) && cursor.overrun);
    assert_int_equal(sample.integer, 3);
}

static void at_the_cap_the_oldest_go_and_readers_are_told(void **state)
{
    size_t count = HISTORY_MAX_BYTES / sizeof(struct stored_sample);

    add(&ring, count, FOR_EVER, 0);
    add(&other, count, FOR_EVER, 0);
    assert_in_range(budget.bytes, HISTORY_MAX_BYTES / 2, HISTORY_MAX_BYTES - HISTORY_GUEST_BYTES);
    assert_int_equal(ring_newest(&other)->integer, count - 1);
    assert_true(ring_seek(&other, (int64_t)other.first).overrun);
    assert_false(ring_seek(&other, (int64_t)other.first + 1).overrun);
}

static void guests_stop_at_their_quota_and_cost_others_nothing(void **state)
{
    add(&ring, HISTORY_GUEST_BYTES / 4, 0, FOR_EVER);
    assert_int_equal(budget.guest_bytes, HISTORY_GUEST_BYTES);
    assert_int_equal(budget.bytes, 0);
    assert_true(ring_seek(&ring, 1).overrun);

    add(&other, 1, 0, FOR_EVER);
    assert_null(ring_newest(&other));
    assert_true(ring_seek(&other, 1).overrun);
    add(&other, 9999, 100, FOR_EVER);
    assert_int_equal(budget.bytes, 128 * 16);
    assert_false(ring_seek(&other, 9900).overrun);
    assert_int_equal(ring_seek(&other, 9900).position, 9899);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_cursor_gets_each_sample_once_or_is_told, stop),
        cmocka_unit_test_teardown(a_search_finds_the_first_sample_from_a_time_on, stop),
        cmocka_unit_test_teardown(memory_follows_what_is_asked_for, stop),
        cmocka_unit_test_teardown(a_cursor_outlives_a_clearing, stop),
        cmocka_unit_test_teardown(at_the_cap_the_oldest_go_and_readers_are_told, stop),
        cmocka_unit_test_teardown(guests_stop_at_their_quota_and_cost_others_nothing, stop),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
