#include "base/resource_limits.h"
#include "outputs/status/advice.h"
#include "unit.h"

#include <errno.h>
#include <string.h>

static bool advises(const struct reason *why, enum source source, const char *words)
{
    return strstr(advice_remedy(why, source, NULL, NULL), words) != NULL;
}

static void a_cause_has_its_remedy_whatever_the_sentence(void **state)
{
    static const struct {
        enum cause cause;
        const char *words;
    } cases[] = {
        {CAUSE_DRIVER_STARTING, "persistence mode"},
        {CAUSE_DRIVER_LATE, "fewer fields"},
        {CAUSE_NO_NVML, "Install the NVIDIA driver"},
        {CAUSE_VERSION_MISMATCH, "differ in version"},
        {CAUSE_NO_CUDA, "libcuda.so.1"},
        {CAUSE_NO_CUPTI, "warpgauge-install-cupti"},
        {CAUSE_NO_SHIM, "libwarpgauge-inject.so"},
        {CAUSE_NO_GPM, "samples the counters instead"},
        {CAUSE_SOURCE_OFF, "--profiling-source auto."},
        {CAUSE_NOT_COLLECTED, "Remove the field"},
        {CAUSE_STATE_UNREADABLE, "folder's owner"},
        {CAUSE_STATE_DAMAGED, "health clear"},
    };

    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        assert_true(advises(reason_of_cause(cases[i].cause, ""), SOURCE_PM, cases[i].words));
}

static void a_path_in_the_sentence_does_not_change_the_remedy(void **state)
{
    const struct reason *why =
        reason_of_cause(CAUSE_NO_CUPTI, "CUPTI was not found in /home/shimizu/cuda");

    assert_true(advises(why, SOURCE_PM, "warpgauge-install-cupti"));
}

static void only_a_limit_that_was_reached_is_to_be_raised(void **state)
{
    struct reason why;

    limits_explain_start(&why, "a worker", EMFILE);
    assert_true(advises(&why, SOURCE_NVML, "Raise that limit"));
    limits_explain_start(&why, "a worker", EACCES);
    assert_true(advises(&why, SOURCE_NVML, "being retried"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cause_has_its_remedy_whatever_the_sentence),
        cmocka_unit_test(a_path_in_the_sentence_does_not_change_the_remedy),
        cmocka_unit_test(only_a_limit_that_was_reached_is_to_be_raised),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
