#include "base/clock.h"
#include "sources/nvidia/sampler/backoff.h"
#include "unit.h"

static int64_t fail_recording(struct backoff *backoff, int64_t now_ns)
{
    return backoff_note_failure(backoff, &recording_pace, STATUS_STALLED, now_ns);
}

static void a_recording_tries_again_at_once_and_then_ever_later(void **state)
{
    static const int64_t waits_ms[] = {0, 100, 200, 400, 800, 1600, 3200, 5000, 5000};
    struct backoff backoff = {0};

    for (size_t i = 0; i < ARRAY_LEN(waits_ms); i++)
        assert_int_equal(fail_recording(&backoff, (int64_t)i * 10 * SECOND), waits_ms[i] * MS);
}

static void a_recording_is_forgiven_by_one_session_that_lasts(void **state)
{
    struct backoff backoff = {.failures = 2};

    backoff_note_success(&backoff, 0);
    assert_int_equal(fail_recording(&backoff, 4 * SECOND), 200 * MS);
    backoff_note_success(&backoff, 5 * SECOND);
    assert_int_equal(fail_recording(&backoff, 9 * SECOND), 400 * MS);
    backoff_note_success(&backoff, 10 * SECOND);
    assert_int_equal(fail_recording(&backoff, 15 * SECOND), 0);
}

static void overflow_brings_small_sets_then_a_larger_buffer_then_faster_decoding(void **state)
{
    static const struct {
        size_t mib;
        int64_t decode_ms;
    } steps[] = {{8, 150}, {32, 150}, {100, 150}, {100, 75}, {100, 50}, {100, 50}};

    for (unsigned i = 0; i < ARRAY_LEN(steps); i++) {
        struct pm_options options = {.decode_every_ns = 150 * MS, .buffer_bytes = 8 * MIB};
        assert_int_equal(relieve_overflow(&options, i + 1, 100 * MIB), min_i64(i + 1, 5));
        assert_true(options.apart);
        assert_int_equal(options.buffer_bytes, steps[i].mib * MIB);
        assert_int_equal(options.decode_every_ns, steps[i].decode_ms * MS);
    }
}

static void the_cap_binds_before_any_overflow(void **state)
{
    struct pm_options options = {.buffer_bytes = 8 * MIB};

    assert_int_equal(relieve_overflow(&options, 0, 2 * MIB), 0);
    assert_int_equal(options.buffer_bytes, 2 * MIB);
    assert_false(options.apart);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_recording_tries_again_at_once_and_then_ever_later),
        cmocka_unit_test(a_recording_is_forgiven_by_one_session_that_lasts),
        cmocka_unit_test(overflow_brings_small_sets_then_a_larger_buffer_then_faster_decoding),
        cmocka_unit_test(the_cap_binds_before_any_overflow),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
