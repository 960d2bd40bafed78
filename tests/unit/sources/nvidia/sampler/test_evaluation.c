#include "sources/nvidia/sampler/evaluation.h"
#include "unit.h"

#include <math.h>
#include <string.h>

#define PEAK ".avg.pct_of_peak_sustained_elapsed"
enum {
    WARPS,
    READ,
    BYTES,
    METRICS
};
static const char *const metrics[METRICS] = {"sm__warps_active" PEAK, "dram__read_throughput" PEAK,
                                             "pcie__read_bytes.sum"};

/* One sample, as a stand-in for CUPTI knows it. */
struct sample {
    double cycles, warps, bytes;
    double warp_slots;
    const char *unknown, *unsampled, *stuck_at_zero;
    unsigned percents_asked;
};

static double value_of(const struct sample *sample, const char *name)
{
    if (sample->unsampled != NULL && strcmp(name, sample->unsampled) == 0)
        return NAN;
    if (sample->stuck_at_zero != NULL && strcmp(name, sample->stuck_at_zero) == 0)
        return 0;
    if (strstr(name, "cycles_elapsed.sum"))
        return name[0] == 's' ? sample->cycles : 3 * sample->cycles;
    if (strstr(name, ".sum"))
        return name[0] == 's' ? sample->warps : sample->bytes;
    if (sample->cycles == 0)
        return 0;
    return name[0] == 's' ? 100 * sample->warps / sample->warp_slots / sample->cycles
                          : 100 * sample->bytes / 32 / (3 * sample->cycles);
}

static enum status ask(void *context, const char *const *names, size_t count, double *values,
                       struct reason *why)
{
    struct sample *sample = context;

    for (size_t i = 0; i < count; i++) {
        if (sample->unknown != NULL && strcmp(names[i], sample->unknown) == 0)
            return reason_set(why, STATUS_ERROR, "no such metric");
        sample->percents_asked += strstr(names[i], PEAK) != NULL;
        values[i] = value_of(sample, names[i]);
    }
    return STATUS_OK;
}

/* Returns how many values differ from CUPTI's. */
static unsigned run(struct evaluation *evaluation, struct sample *sample, int count, double level)
{
    unsigned wrong = 0;

    sample->percents_asked = 0;
    for (int n = 0; n < count; n++) {
        double values[METRICS];
        struct reason why;
        sample->warps = level * (1000 + 37 * n);
        sample->bytes = level * (9000 - 7 * n);
        assert_int_equal(evaluation_run(evaluation, sample, values, &why), STATUS_OK);
        for (size_t i = 0; i < METRICS; i++)
            wrong += !(fabs(values[i] - value_of(sample, metrics[i])) < 1e-9);
    }
    return wrong;
}

static int set_up(void **state)
{
    *state = evaluation_new(metrics, METRICS, ask);
    return 0;
}

static int tear_down(void **state)
{
    evaluation_free(*state);
    return 0;
}

static void the_same_values_come_with_few_percents_asked_for(void **state)
{
    struct sample sample = {.cycles = 5000, .warp_slots = 64};

    assert_int_equal(run(*state, &sample, 10 * EVALUATION_CHECK_EVERY, 1), 0);
    assert_int_equal(sample.percents_asked, 2 * (EVALUATION_CONFIRMATIONS + 9));
}

static void idle_samples_confirm_nothing(void **state)
{
    struct sample sample = {.cycles = 5000, .warp_slots = 64};

    assert_int_equal(run(*state, &sample, 50, 0), 0);
    assert_int_equal(sample.percents_asked, 100);
    assert_int_equal(run(*state, &sample, 20, 1) + run(*state, &sample, 20, 0), 0);
    assert_int_equal(sample.percents_asked, 0);
}

static void a_sum_that_fails_or_lies_is_not_used(void **state)
{
    struct sample samples[] = {{.unknown = "dram__bytes_read.sum"},
                               {.unsampled = "dram__cycles_elapsed.sum"},
                               {.stuck_at_zero = "dram__bytes_read.sum"}};

    for (size_t i = 0; i < ARRAY_LEN(samples); i++) {
        struct evaluation *evaluation = evaluation_new(metrics, METRICS, ask);
        samples[i].cycles = 5000;
        samples[i].warp_slots = 48;
        assert_int_equal(run(evaluation, &samples[i], 20, 0) + run(evaluation, &samples[i], 50, 1),
                         0);
        assert_int_equal(samples[i].percents_asked, 50 + EVALUATION_CONFIRMATIONS);
        evaluation_free(evaluation);
    }
}

static void a_constant_that_changes_ends_its_shortcut_at_the_next_check(void **state)
{
    struct sample sample = {.cycles = 5000, .warp_slots = 64};

    run(*state, &sample, EVALUATION_CHECK_EVERY, 1);
    sample.warp_slots = 32;
    assert_int_equal(run(*state, &sample, 50, 1), 0);
    assert_int_equal(sample.percents_asked, 50 + 1);
}

static void without_cycles_the_answer_is_cuptis(void **state)
{
    struct sample sample = {.cycles = 5000, .warp_slots = 64};

    run(*state, &sample, 20, 1);
    sample.cycles = 0;
    assert_int_equal(run(*state, &sample, 5, 1) + run(*state, &sample, 5, 0), 0);
}

static void a_failure_is_passed_on(void **state)
{
    struct sample sample = {.cycles = 5000, .warp_slots = 64, .unknown = metrics[BYTES]};
    double values[METRICS];
    struct reason why;

    assert_int_equal(evaluation_run(*state, &sample, values, &why), STATUS_ERROR);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_same_values_come_with_few_percents_asked_for),
        TEST(idle_samples_confirm_nothing),
        cmocka_unit_test(a_sum_that_fails_or_lies_is_not_used),
        TEST(a_constant_that_changes_ends_its_shortcut_at_the_next_check),
        TEST(without_cycles_the_answer_is_cuptis),
        TEST(a_failure_is_passed_on),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
