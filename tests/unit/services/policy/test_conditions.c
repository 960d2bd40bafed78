#include "services/policy/condition.h"
#include "services/policy/notices.h"

#include "unit.h"

#define UNKNOWN (-1)

static struct violation found[CONDITION_XID_CODES];

static size_t judge(struct condition_state *state, enum policy_condition condition, int seconds,
                    int64_t first, int64_t second)
{
    static const struct policy_terms terms = {
        .pcie = true, .nvlink = true, .max_pages = {true, 10}, .max_celsius = {true, 80}};
    const struct optional_integer inputs[CONDITION_MAX_INPUTS] = {
        integer_if(first != UNKNOWN, first), integer_if(second != UNKNOWN, second)};

    return condition_judge(state, &terms, condition, inputs, seconds * SECOND, found);
}

static void a_limit_fires_only_above_it_and_once_in_five_seconds(void **unused)
{
    struct condition_state state = {0};

    (void)unused;
    assert_int_equal(judge(&state, POLICY_TEMPERATURE, 1, 80, UNKNOWN), 0);
    assert_int_equal(judge(&state, POLICY_TEMPERATURE, 2, 81, UNKNOWN), 1);
    assert_int_equal(judge(&state, POLICY_TEMPERATURE, 6, 99, UNKNOWN), 0);
    assert_int_equal(judge(&state, POLICY_TEMPERATURE, 7, 82, UNKNOWN), 1);
    assert_int_equal(found[0].value, 82);
    assert_int_equal(judge(&state, POLICY_TEMPERATURE, 20, UNKNOWN, UNKNOWN), 0);
    assert_int_equal(judge(&state, POLICY_PAGES, 21, 6, 4), 0);
    assert_int_equal(judge(&state, POLICY_PAGES, 22, 6, 5), 1);
    assert_int_equal(found[0].uncorrectable_pages, 5);
}

static void growth_is_told_once_whatever_comes_between(void **unused)
{
    struct condition_state state = {0};

    (void)unused;
    assert_int_equal(judge(&state, POLICY_PCIE, 1, UNKNOWN, UNKNOWN), 0);
    assert_int_equal(judge(&state, POLICY_PCIE, 2, 500, UNKNOWN), 0);
    assert_int_equal(judge(&state, POLICY_PCIE, 3, UNKNOWN, UNKNOWN), 0);
    assert_int_equal(judge(&state, POLICY_PCIE, 4, 500, UNKNOWN), 0);
    assert_int_equal(judge(&state, POLICY_PCIE, 5, 501, UNKNOWN), 1);
    assert_int_equal(judge(&state, POLICY_PCIE, 6, 502, UNKNOWN), 0);
    assert_int_equal(judge(&state, POLICY_PCIE, 10, 502, UNKNOWN), 1);
    assert_int_equal(judge(&state, POLICY_PCIE, 20, 502, UNKNOWN), 0);
    /* After a reset, and after one that was followed by errors. */
    assert_int_equal(judge(&state, POLICY_PCIE, 21, 0, UNKNOWN), 0);
    assert_int_equal(judge(&state, POLICY_PCIE, 22, 9, UNKNOWN), 1);
    assert_int_equal(judge(&state, POLICY_PCIE, 30, 2, UNKNOWN), 1);
}

static void a_counter_that_is_missing_does_not_hide_another(void **unused)
{
    struct condition_state state = {0};

    (void)unused;
    assert_int_equal(judge(&state, POLICY_NVLINK, 1, 7, 0), 0);
    assert_int_equal(judge(&state, POLICY_NVLINK, 2, UNKNOWN, 1), 1);
    assert_int_equal(found[0].field, 419);
}

static void only_new_xids_are_told_and_none_is_lost_in_the_quiet_time(void **unused)
{
    struct xid_state state = {0};
    struct xid_tally tallies[] = {{13, 4}, {79, 0}, {9999, 0}};

    (void)unused;
    assert_int_equal(condition_judge_xids(&state, tallies, 1, SECOND, found), 0);
    tallies[0].total++;
    assert_int_equal(condition_judge_xids(&state, tallies, 1, 2 * SECOND, found), 1);
    tallies[1].total = tallies[2].total = 1;
    assert_int_equal(condition_judge_xids(&state, tallies, 3, 3 * SECOND, found), 0);
    assert_int_equal(condition_judge_xids(&state, tallies, 3, 7 * SECOND, found), 2);
    assert_int_equal(found[0].value, 79);
    assert_int_equal(found[1].value, 9999);
}

static void a_slow_reader_is_told_how_many_notices_it_lost(void **unused)
{
    struct doc_policy policy = {.gpu = {true, 1}};
    struct notice_log log = {0};
    struct arena arena = {0};

    (void)unused;
    for (unsigned i = 0; i < NOTICES_KEPT + 10; i++)
        notice_log_add(&log, (struct doc_notice){.gpu = i % 2, .value = i});
    struct doc_notices read = notice_log_read(
        &log, integer_if(true, 4), &(doc_policies){.items = &policy, .count = 1}, &arena);
    assert_int_equal(read.lost, 6);
    assert_int_equal(read.list.count, NOTICES_KEPT / 2);
    assert_int_equal(read.list.items[0].value, 11);
    notice_log_clear(&log);
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_limit_fires_only_above_it_and_once_in_five_seconds),
        cmocka_unit_test(growth_is_told_once_whatever_comes_between),
        cmocka_unit_test(a_counter_that_is_missing_does_not_hide_another),
        cmocka_unit_test(only_new_xids_are_told_and_none_is_lost_in_the_quiet_time),
        cmocka_unit_test(a_slow_reader_is_told_how_many_notices_it_lost),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
