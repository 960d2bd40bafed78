#include "unit.h"

#include "base/clock.h"
#include "tools/record/validator.h"

#define EPOCH_NS UINT64_C(1700000000000000000)

static const struct selection selection = {
    .counter_count = 2,
    .witnesses = 1 << 1,
    .columns = {{.terms = {{1, 0.01}}, .term_count = 1, .peak = 1}},
    .column_count = 1};

static struct validator validator;
static struct buffer gaps;
static int samples;
static double last_value;
static int64_t host_lead_ms;

static void note(void *context, const struct capture_entry *entry)
{
    if (entry->gap != NULL) {
        buffer_printf(&gaps, "%s %d-%d;", entry->gap, (int)(entry->start_ns / MS),
                      (int)(entry->end_ns / MS));
        return;
    }
    samples++;
    last_value = entry->values[0];
}

static int begin(void **state)
{
    validator = (struct validator){.selection = &selection,
                                   .shortest_ns = 10 * MS,
                                   .longest_ns = 10 * MS,
                                   .started_ns = EPOCH_NS,
                                   .deliver = note};
    samples = 0;
    host_lead_ms = 0;
    buffer_clear(&gaps);
    buffer_add(&gaps, "");
    validator_begin(&validator, 0, NEVER);
    validator_begin_session(&validator, 0);
    return 0;
}

static void feed(int64_t from_ms, int64_t to_ms, double percent)
{
    for (int64_t at_ns = from_ms * MS; at_ns < to_ms * MS; at_ns += 10 * MS) {
        struct sample sample = {EPOCH_NS + (uint64_t)at_ns, EPOCH_NS + (uint64_t)(at_ns + 10 * MS)};
        validator_sample(&validator, &sample, (double[]){1e7, percent},
                         (to_ms + host_lead_ms) * MS);
    }
}

static void expect(int64_t end_ms, int sample_count, const char *gap_list)
{
    validator_finish(&validator, end_ms * MS);
    assert_string_equal(gaps.data, gap_list);
    assert_int_equal(samples, sample_count);
}

static void missing_time_is_a_gap(void **state)
{
    feed(0, 100, 50);
    feed(110, 200, 50);
    expect(400, 19, "hole 100-110;silence 200-400;");
}

static void time_stamps_are_kept_unless_they_disagree_with_the_host(void **state)
{
    feed(3, 53, 50);
    assert_true(validator.delivered_ns == 53 * MS && !validator.used_host_clock);
    validator.asked_ns = 53 * MS;
    validator_begin_session(&validator, 53 * MS);
    host_lead_ms = -9000;
    feed(9060, 9110, 50);
    assert_true(validator.delivered_ns == 103 * MS && validator.used_host_clock);
    expect(103, 10, "");
}

static void a_slight_overshoot_is_capped_and_a_wild_one_dropped(void **state)
{
    feed(0, 10, 103);
    assert_true(last_value == 1);
    feed(10, 30, 129);
    feed(30, 40, 50);
    expect(40, 2, "impossible 10-30;");
}

static void a_wild_time_stamp_spoils_nothing_after_it(void **state)
{
    feed(0, 10, 50);
    validator_sample(&validator, &(struct sample){2 * EPOCH_NS, 2 * EPOCH_NS + 1000},
                     (double[]){1, 50}, 20 * MS);
    feed(20, 30, 50);
    expect(30, 2, "impossible 10-20;");
}

static void flat_counters_are_true_on_an_idle_gpu(void **state)
{
    feed(0, 2000, 0);
    assert_true(validator_wants_utilisation(&validator));
    assert_true(validator_end_batch(&validator, 2 * SECOND, false, 0));
    assert_int_equal(samples, 200);
    expect(2000, 200, "");
}

static void flat_counters_are_frozen_on_a_busy_gpu(void **state)
{
    feed(0, 100, 50);
    feed(100, 1000, 0);
    assert_true(validator_end_batch(&validator, SECOND, false, 99));
    feed(1000, 2000, 0);
    assert_false(validator_end_batch(&validator, 2 * SECOND, false, 99));
    expect(2000, 10, "frozen 100-2000;");
}

static void a_pause_in_busy_work_is_believed(void **state)
{
    feed(0, 1000, 0);
    assert_true(validator_end_batch(&validator, SECOND, false, 99));
    feed(1000, 1100, 50);
    expect(1100, 110, "");
}

static void a_session_that_gives_no_more_samples_is_rebuilt(void **state)
{
    feed(0, 100, 50);
    assert_true(validator_end_batch(&validator, 100 * MS, false, -1));
    assert_true(validator_end_batch(&validator, 600 * MS, false, -1));
    assert_false(validator_end_batch(&validator, 700 * MS, false, -1));
    expect(700, 10, "silence 100-699;"); /* a thousandth of the wait is taken for drift */
}

static void a_long_hole_is_not_silence(void **state)
{
    feed(0, 100, 50);
    feed(900, 1000, 50);
    assert_true(validator_end_batch(&validator, SECOND, false, -1));
    expect(1000, 20, "hole 100-900;");
}

static void being_held_up_while_decoding_is_not_silence(void **state)
{
    host_lead_ms = -800;
    feed(0, 900, 50);
    assert_true(validator_end_batch(&validator, 100 * MS, false, -1));
    host_lead_ms = 0;
    feed(900, 1000, 50);
    assert_true(validator_end_batch(&validator, SECOND, false, -1));
    expect(1000, 100, "");
}

static void clocks_that_drift_apart_for_hours_make_no_gap(void **state)
{
    int64_t host_ms = 0;

    for (int64_t second = 1; second <= 10000; second++) {
        host_lead_ms = second / 5;
        host_ms = second * 1000 + host_lead_ms;
        feed(second * 1000 - 1000, second * 1000, 50);
        assert_true(validator_end_batch(&validator, host_ms * MS, false, -1));
    }
    expect(host_ms, 1000000, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(missing_time_is_a_gap, begin),
        cmocka_unit_test_setup(time_stamps_are_kept_unless_they_disagree_with_the_host, begin),
        cmocka_unit_test_setup(a_slight_overshoot_is_capped_and_a_wild_one_dropped, begin),
        cmocka_unit_test_setup(a_wild_time_stamp_spoils_nothing_after_it, begin),
        cmocka_unit_test_setup(flat_counters_are_true_on_an_idle_gpu, begin),
        cmocka_unit_test_setup(flat_counters_are_frozen_on_a_busy_gpu, begin),
        cmocka_unit_test_setup(a_pause_in_busy_work_is_believed, begin),
        cmocka_unit_test_setup(a_session_that_gives_no_more_samples_is_rebuilt, begin),
        cmocka_unit_test_setup(a_long_hole_is_not_silence, begin),
        cmocka_unit_test_setup(being_held_up_while_decoding_is_not_silence, begin),
        cmocka_unit_test_setup(clocks_that_drift_apart_for_hours_make_no_gap, begin),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
