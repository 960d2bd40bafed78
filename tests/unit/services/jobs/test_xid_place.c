#include "unit.h"

#include "base/clock.h"
#include "services/jobs/xid_place.h"

enum {
    CODE = 13,
    JOB_START = 100, /* all times are seconds */
};

static void add(struct xid_ledger *ledger, enum xid_origin origin, int64_t at)
{
    xid_ledger_add(ledger, &(struct xid){.origin = origin, .code = CODE, .at_ns = at * SECOND});
}

static void sum(void *total, unsigned code, uint64_t count)
{
    assert_int_equal(code, CODE);
    *(uint64_t *)total += count;
}

static uint64_t news(struct xid_place *place, const struct xid_ledger *ledger, int64_t at)
{
    uint64_t total = 0;

    xid_place_advance(place, ledger, XID_WHOLE_GPU, at * SECOND, sum, &total);
    return total;
}

static void a_backlog_from_before_the_job_does_not_count(void **state)
{
    struct xid_ledger *ledger = xid_ledger_new();
    struct xid_place place = xid_place_restore(NULL, JOB_START * SECOND);

    (void)state;
    xid_place_advance(&place, ledger, XID_WHOLE_GPU, JOB_START * SECOND, NULL, NULL);
    add(ledger, XID_FROM_LOG, 50);
    assert_int_equal(news(&place, ledger, 101), 0);
    add(ledger, XID_FROM_LOG, 60);
    add(ledger, XID_FROM_LOG, 101);
    assert_int_equal(news(&place, ledger, 102), 1);
    assert_int_equal(news(&place, ledger, 103), 0);
    xid_place_clear(&place);
    xid_ledger_free(ledger);
}

/* The job counted an Xid at 110, and the engine was killed before its ledger was saved. */
static struct xid_place place_ahead_of(const struct xid_ledger *ledger)
{
    const saved_xid_place saved = {&(struct xid_tally){CODE, 1}, .count = 1};
    struct xid_place place = xid_place_restore(&saved, JOB_START * SECOND);

    assert_int_equal(news(&place, ledger, 120), 0);
    return place;
}

static void an_xid_that_is_read_again_counts_once(void **state)
{
    struct xid_ledger *ledger = xid_ledger_new();
    struct xid_place place = place_ahead_of(ledger);

    (void)state;
    add(ledger, XID_FROM_LOG, 110);
    add(ledger, XID_FROM_LOG, 115);
    assert_int_equal(news(&place, ledger, 900), 1);
    xid_place_clear(&place);
    xid_ledger_free(ledger);
}

static void an_xid_that_the_ledger_lost_hides_no_later_one(void **state)
{
    (void)state;
    for (enum xid_origin origin = XID_FROM_NVML; origin <= XID_FROM_LOG; origin++) {
        struct xid_ledger *ledger = xid_ledger_new();
        struct xid_place place = place_ahead_of(ledger);
        if (origin == XID_FROM_LOG)
            xid_place_expect_no_repeats(&place);
        add(ledger, origin, 121);
        assert_int_equal(news(&place, ledger, 121), 1);
        xid_place_clear(&place);
        xid_ledger_free(ledger);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_backlog_from_before_the_job_does_not_count),
        cmocka_unit_test(an_xid_that_is_read_again_counts_once),
        cmocka_unit_test(an_xid_that_the_ledger_lost_hides_no_later_one),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
