#include "base/clock.h"
#include "engine/policy/recovery.h"
#include "unit.h"

static void a_new_session_comes_first_then_a_new_worker_then_waiting(void **state)
{
    static const int64_t waits_ms[] = {0, 0, 500, 1000, 2000, 4000, 8000, 16000, 30000, 30000};
    struct backoff recovery = {0};

    for (size_t i = 0; i < ARRAY_LEN(waits_ms); i++) {
        struct remedy remedy = recovery_decide(&recovery, STATUS_STALLED, 0);
        assert_int_equal(remedy.new_worker, i % 2);
        assert_int_equal(remedy.wait_ns, waits_ms[i] * MS);
    }
}

static void only_a_lasting_success_forgives(void **state)
{
    struct backoff recovery = {.failures = 5};

    backoff_note_success(&recovery, 0);
    assert_true(recovery_decide(&recovery, STATUS_ERROR, 9 * SECOND).wait_ns > 0);
    backoff_note_success(&recovery, 20 * SECOND);
    backoff_note_success(&recovery, 29 * SECOND);
    assert_int_equal(recovery_decide(&recovery, STATUS_ERROR, 30 * SECOND).wait_ns, 0);
}

static void refusals_cost_no_worker_and_do_not_delay_a_later_cure(void **state)
{
    struct backoff recovery = {0};

    for (int i = 0; i < 100; i++) {
        struct remedy remedy = recovery_decide(&recovery, STATUS_BUSY, 0);
        assert_false(remedy.new_worker);
        assert_in_range(remedy.wait_ns, 500 * MS, 3 * SECOND);
    }
    assert_int_equal(recovery_decide(&recovery, STATUS_STALLED, 0).wait_ns, 0);
}

static void a_driver_or_gpu_that_is_gone_needs_a_new_worker(void **state)
{
    assert_true(recovery_decide(&(struct backoff){0}, STATUS_NO_DRIVER, 0).new_worker);
    assert_true(recovery_decide(&(struct backoff){0}, STATUS_GPU_LOST, 0).new_worker);
}

static void it_never_gives_up_and_never_spins(void **state)
{
    for (enum status status = STATUS_UNSUPPORTED; status < STATUS_COUNT; status++) {
        struct backoff recovery = {.failures = 1000000, .refusals = 1000000, .last_status = status};
        assert_in_range(recovery_decide(&recovery, status, 0).wait_ns, SECOND, 600 * SECOND);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_new_session_comes_first_then_a_new_worker_then_waiting),
        cmocka_unit_test(only_a_lasting_success_forgives),
        cmocka_unit_test(refusals_cost_no_worker_and_do_not_delay_a_later_cure),
        cmocka_unit_test(a_driver_or_gpu_that_is_gone_needs_a_new_worker),
        cmocka_unit_test(it_never_gives_up_and_never_spins),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
