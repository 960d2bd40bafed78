#include "base/clock.h"
#include "sources/nvidia/sampler/liveness.h"
#include "unit.h"

static const struct evidence working = {true, false, 0.9, 1e6};
static const struct evidence resting = {true, false, 0.0001, 1e6};
static const struct evidence copying = {true, false, 0.0001, 50e9};
static const struct evidence no_witness = {true, false, -1, 0};
static const struct evidence flat = {true, true, 0, 0};

static struct liveness liveness;

static int start(void **state)
{
    liveness = (struct liveness){0};
    return 0;
}

#define EXPECT(evidence, utilisation, second, verdict) \
    assert_int_equal(liveness_judge(&liveness, &(evidence), utilisation, (second)*SECOND), verdict)

static void idleness_and_large_copies_are_believed(void **state)
{
    EXPECT(working, 90, 1, VERDICT_BELIEVE);
    EXPECT(resting, 0, 2, VERDICT_BELIEVE);
    EXPECT(copying, 99, 3, VERDICT_BELIEVE);
}

static void flat_counters_are_a_stall_unless_the_gpu_is_idle(void **state)
{
    EXPECT(flat, 99, 1, VERDICT_STALLED);
    EXPECT(flat, UTILISATION_UNKNOWN, 1, VERDICT_STALLED);
    EXPECT(working, 90, 2, VERDICT_BELIEVE);
    EXPECT(flat, 0, 3, VERDICT_CHECK);
}

static void a_gpu_that_is_flat_when_idle_reads_zero(void **state)
{
    EXPECT(flat, 0, 1, VERDICT_BELIEVE);
    EXPECT(working, 90, 2, VERDICT_BELIEVE);
    EXPECT(flat, 90, 3, VERDICT_HOLD);
    EXPECT(flat, 0, 4, VERDICT_BELIEVE);
    EXPECT(flat, 90, 5, VERDICT_HOLD);
    EXPECT(flat, 90, 8, VERDICT_STALLED);
}

static void a_session_that_never_moved_is_stalled_once_work_comes(void **state)
{
    EXPECT(flat, 0, 1, VERDICT_BELIEVE);
    EXPECT(flat, 20, 2, VERDICT_STALLED);
}

static void after_many_stalls_idleness_is_no_excuse(void **state)
{
    liveness.must_move = true;
    EXPECT(flat, 0, 1, VERDICT_STALLED);
    EXPECT(resting, 0, 2, VERDICT_BELIEVE);
}

static void resting_engines_are_held_while_utilisation_may_lag(void **state)
{
    EXPECT(working, 90, 1, VERDICT_BELIEVE);
    EXPECT(resting, 90, 2, VERDICT_HOLD);
    EXPECT(resting, 0, 3, VERDICT_BELIEVE);
    EXPECT(resting, 90, 4, VERDICT_HOLD);
    EXPECT(no_witness, 90, 5, VERDICT_HOLD);
    EXPECT(resting, 90, 7, VERDICT_CHECK);
}

static void tiny_copies_are_believed_from_a_fresh_session_until_an_xid(void **state)
{
    EXPECT(resting, 99, 1, VERDICT_BELIEVE);
    EXPECT(resting, 99, 100, VERDICT_BELIEVE);
    liveness_distrust(&liveness);
    EXPECT(resting, 99, 101, VERDICT_HOLD);
}

static void a_second_opinion_lasts_until_the_engines_work(void **state)
{
    liveness.second_opinion = true;
    EXPECT(resting, 0, 1, VERDICT_BELIEVE);
    EXPECT(resting, 99, 2, VERDICT_BELIEVE);
    EXPECT(working, 99, 3, VERDICT_BELIEVE);
    EXPECT(resting, 99, 4, VERDICT_HOLD);
}

static void looks_that_fall_between_bursts_earn_no_check(void **state)
{
    for (int second = 1; second < 10; second++) {
        liveness_note_activity(&liveness, 0.6, second * SECOND);
        EXPECT(resting, 60, second, VERDICT_HOLD);
    }
    liveness_note_activity(&liveness, 0.2, 10 * SECOND);
    EXPECT(resting, 20, 10, VERDICT_BELIEVE);
}

static void light_bursts_that_the_engines_never_show_add_up_to_a_check(void **state)
{
    static const struct {
        double utilisation;
        enum verdict verdict;
    } looks[] = {{20, VERDICT_HOLD},
                 {20, VERDICT_HOLD},
                 {0, VERDICT_BELIEVE},
                 {20, VERDICT_HOLD},
                 {20, VERDICT_CHECK}};

    EXPECT(working, 20, 0, VERDICT_BELIEVE);
    for (int i = 0; i < (int)ARRAY_LEN(looks); i++) {
        liveness_note_activity(&liveness, 0, (i + 1) * SECOND);
        EXPECT(resting, looks[i].utilisation, i + 1, looks[i].verdict);
    }
}

static void a_run_of_flat_samples_is_a_stall_only_if_long_and_on_a_busy_gpu(void **state)
{
    static const struct {
        int64_t flat_ms;
        double utilisation;
        enum verdict verdict, at_the_end;
    } runs[] = {
        {400, 99, VERDICT_HOLD, VERDICT_BELIEVE},
        {500, 99, VERDICT_HOLD, VERDICT_STALLED},
        {1400, 0, VERDICT_HOLD, VERDICT_BELIEVE},
        {1500, 49, VERDICT_BELIEVE, VERDICT_BELIEVE},
        {1500, 50, VERDICT_STALLED, VERDICT_STALLED},
        {2900, UTILISATION_UNKNOWN, VERDICT_HOLD, VERDICT_BELIEVE},
        {3000, UTILISATION_UNKNOWN, VERDICT_BELIEVE, VERDICT_BELIEVE},
    };

    for (size_t i = 0; i < ARRAY_LEN(runs); i++) {
        int64_t flat_ns = runs[i].flat_ms * MS;
        assert_int_equal(liveness_judge_run(flat_ns, runs[i].utilisation, false), runs[i].verdict);
        assert_int_equal(liveness_judge_run(flat_ns, runs[i].utilisation, true),
                         runs[i].at_the_end);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(idleness_and_large_copies_are_believed, start),
        cmocka_unit_test_setup(flat_counters_are_a_stall_unless_the_gpu_is_idle, start),
        cmocka_unit_test_setup(a_gpu_that_is_flat_when_idle_reads_zero, start),
        cmocka_unit_test_setup(a_session_that_never_moved_is_stalled_once_work_comes, start),
        cmocka_unit_test_setup(after_many_stalls_idleness_is_no_excuse, start),
        cmocka_unit_test_setup(resting_engines_are_held_while_utilisation_may_lag, start),
        cmocka_unit_test_setup(tiny_copies_are_believed_from_a_fresh_session_until_an_xid, start),
        cmocka_unit_test_setup(a_second_opinion_lasts_until_the_engines_work, start),
        cmocka_unit_test_setup(looks_that_fall_between_bursts_earn_no_check, start),
        cmocka_unit_test_setup(light_bursts_that_the_engines_never_show_add_up_to_a_check, start),
        cmocka_unit_test(a_run_of_flat_samples_is_a_stall_only_if_long_and_on_a_busy_gpu),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
