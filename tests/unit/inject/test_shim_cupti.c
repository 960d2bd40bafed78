#include "fake_driver.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define BLOCK(type, ...) (&(struct type){{sizeof(struct type)}, __VA_ARGS__})
#define ON(sampler) BLOCK(cupti_sampler_call, sampler)

enum {
    SM,
    PCIE,
    ELAPSED
};

static struct image image;
static uint8_t *const image_bytes = (uint8_t *)&image;

static struct cupti_sampler *open_session(int gpu)
{
    struct cupti_enable *block = BLOCK(cupti_enable, 1 - gpu);

    assert_int_equal(driver.cuptiPmSamplingEnable(block), 0);
    assert_int_equal(driver.cuptiPmSamplingStart(ON(block->sampler)), 0);
    return block->sampler;
}

static void close_session(struct cupti_sampler *sampler)
{
    assert_int_equal(driver.cuptiPmSamplingStop(ON(sampler)), 0);
    assert_int_equal(driver.cuptiPmSamplingDisable(ON(sampler)), 0);
}

static int try_decode(struct cupti_sampler *sampler)
{
    return driver.cuptiPmSamplingDecodeData(BLOCK(cupti_decode, sampler, image_bytes));
}

static size_t collect(struct cupti_sampler *sampler)
{
    struct cupti_image_info *info = BLOCK(cupti_image_info, image_bytes);

    clock_sleep_ns(5 * SAMPLE_NS);
    assert_int_equal(try_decode(sampler), 0);
    assert_int_equal(driver.cuptiPmSamplingGetCounterDataInfo(info), 0);
    return info->completed;
}

static double value(size_t sample, int metric)
{
    static const char *const names[] = {"sm__cycles_active.avg.pct_of_peak_sustained_elapsed",
                                        "pcie__read_bytes.sum", "sys__cycles_elapsed.max"};
    double values[3];

    driver.cuptiProfilerHostEvaluateToGpuValues(
        BLOCK(cupti_evaluate, NULL, image_bytes, sizeof(image), sample, names, 3, values));
    return values[metric];
}

static uint64_t end_of(struct cupti_sampler *sampler, size_t sample)
{
    struct cupti_sample_info *info = BLOCK(cupti_sample_info, sampler, image_bytes, 0, sample);

    driver.cuptiPmSamplingCounterDataGetSampleInfo(info);
    return info->end_ns;
}

static void frozen_counters_dilute_one_sample_and_spare_the_clock(void **state)
{
    struct cupti_sampler *sampler = open_session(0);
    size_t diluted = 0;

    clock_sleep_ns(5 * SAMPLE_NS);
    INJECT(0, {"kind" : "frozen"});
    size_t last = collect(sampler) - 1;
    for (size_t i = 0; i <= last; i++)
        diluted += value(i, SM) > 0 && value(i, SM) < TRUTH;
    assert_int_equal(diluted, 1);
    assert_true(value(last, SM) == 0 && value(last, PCIE) == 0 && value(last, ELAPSED) == TRUTH);
    close_session(sampler);
    last = collect(open_session(0)) - 1;
    assert_true(value(last, SM) == TRUTH);
    INJECT(0, {"kind" : "impossible", "count" : 1});
    assert_true(value(last, SM) == 129 && value(last, SM) == TRUTH);
}

static void an_empty_decoder_keeps_earlier_samples_and_spares_other_gpus(void **state)
{
    struct cupti_sampler *sampler = open_session(0), *other = open_session(1);

    collect(sampler);
    clock_sleep_ns(5 * SAMPLE_NS);
    INJECT(0, {"kind" : "empty"});
    size_t count = collect(sampler);
    assert_in_range(count, 1, image.count - 1);
    assert_int_equal(collect(sampler), 0);
    count = collect(other);
    assert_int_equal(count, image.count);
}

static void still_time_stamps_stay_the_same_across_decodes(void **state)
{
    struct cupti_sampler *sampler = open_session(0);

    INJECT(0, {"kind" : "still"});
    uint64_t stamp = end_of(sampler, collect(sampler) - 1);
    assert_int_equal(end_of(sampler, collect(sampler) - 1), stamp);
    assert_true(value(0, ELAPSED) == 0);
}

static void overflow_lasts_for_the_session(void **state)
{
    struct cupti_sampler *sampler = open_session(0);
    struct cupti_decode *block = BLOCK(cupti_decode, sampler, image_bytes);

    INJECT(0, {"kind" : "overflow"});
    assert_int_equal(driver.cuptiPmSamplingDecodeData(block), CUPTI_OUT_OF_MEMORY);
    assert_true(block->overflow);
    close_session(sampler);
    assert_int_equal(try_decode(open_session(0)), 0);
}

static void busy_and_denied_refuse_the_counters(void **state)
{
    INJECT(0, {"kind" : "busy"});
    INJECT(1, {"kind" : "denied"});
    assert_int_equal(driver.cuptiPmSamplingSetConfig(BLOCK(cupti_set_config, open_session(0))), 26);
    assert_int_equal(driver.cuptiPmSamplingGetCounterAvailability(BLOCK(cupti_availability, 0)),
                     35);
    assert_int_equal(driver.cuptiPmSamplingEnable(BLOCK(cupti_enable, 0)), 35);
    assert_false(hardware[0].enabled);
}

static void a_failed_close_still_closes_and_can_be_repeated(void **state)
{
    struct cupti_sampler *sampler = open_session(0);

    INJECT(0, {"kind" : "error", "count" : 2});
    assert_int_equal(driver.cuptiPmSamplingStop(ON(sampler)), CUPTI_UNKNOWN);
    assert_int_equal(driver.cuptiPmSamplingDisable(ON(sampler)), CUPTI_UNKNOWN);
    assert_false(hardware[1].enabled);
    close_session(sampler);
}

static void a_hang_closes_only_that_gpus_sampler(void **state)
{
    struct cupti_sampler *sampler = open_session(0), *other = open_session(1);

    INJECT(0, {"kind" : "hang", "seconds" : 0.5});
    assert_int_equal(try_decode(sampler), CUPTI_INVALID_OPERATION);
    assert_false(hardware[1].enabled);
    assert_int_equal(try_decode(other), 0);
    close_session(sampler);
}

static void a_crash_closes_every_sampler_first(void **state)
{
    struct cupti_sampler *sampler = open_session(0);
    int status;

    open_session(1);
    INJECT(0, {"kind" : "crash"});
    pid_t child = fork();
    if (child == 0) {
        signal(SIGSEGV, SIG_DFL);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        _exit(try_decode(sampler));
    }
    waitpid(child, &status, 0);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
    assert_false(hardware[0].enabled || hardware[1].enabled);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(frozen_counters_dilute_one_sample_and_spare_the_clock),
        TEST(an_empty_decoder_keeps_earlier_samples_and_spares_other_gpus),
        TEST(still_time_stamps_stay_the_same_across_decodes),
        TEST(overflow_lasts_for_the_session),
        TEST(busy_and_denied_refuse_the_counters),
        TEST(a_failed_close_still_closes_and_can_be_repeated),
        TEST(a_hang_closes_only_that_gpus_sampler),
        TEST(a_crash_closes_every_sampler_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
