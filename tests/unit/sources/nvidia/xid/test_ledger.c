#include "base/clock.h"
#include "sources/nvidia/xid/ledger.h"
#include "unit.h"

static struct xid_ledger *ledger;

static int start(void **state)
{
    ledger = xid_ledger_new();
    return 0;
}

static int stop(void **state)
{
    xid_ledger_free(ledger);
    return 0;
}

static bool add(enum xid_origin origin, unsigned code, int64_t at_ns)
{
    return xid_ledger_add(ledger, &(struct xid){.origin = origin, .code = code, .at_ns = at_ns});
}

static void a_burst_seen_twice_counts_once(void **state)
{
    for (int i = 0; i < 10000; i++)
        assert_true(add(XID_FROM_LOG, 45, SECOND + i * MS / 4));
    for (int i = 0; i < 10000; i++)
        assert_false(add(XID_FROM_NVML, 45, 9 * SECOND + i * MS / 4));
    assert_true(add(XID_FROM_NVML, 45, 12 * SECOND));
    assert_true(add(XID_FROM_LOG, 45, 24 * SECOND));
    assert_int_equal(xid_ledger_count_since(ledger, 45, XID_WHOLE_GPU, 0), 10002);
}

static void the_second_report_names_the_process(void **state)
{
    struct xid line = {XID_FROM_LOG, 31, .at_ns = SECOND, .pid = 5, .process = "first"};

    assert_null(xid_ledger_latest(ledger, XID_WHOLE_GPU));
    assert_true(add(XID_FROM_NVML, 31, 2 * SECOND));
    assert_true(add(XID_FROM_NVML, 31, 2 * SECOND));
    assert_false(xid_ledger_add(ledger, &line));
    TEXT_COPY(line.process, "second");
    assert_false(xid_ledger_add(ledger, &line));
    assert_string_equal(xid_ledger_latest(ledger, XID_WHOLE_GPU)->process, "second");
    assert_int_equal(xid_ledger_latest(ledger, XID_WHOLE_GPU)->pid, 5);
}

static void windows_hold_through_a_day_of_storm(void **state)
{
    const int64_t end = 86400;

    for (int64_t half = 0; half < 2 * end; half++)
        add(XID_FROM_NVML, 13, half * SECOND / 2);
    for (int64_t window = 0; window <= 3600; window++)
        assert_int_equal(xid_ledger_count_since(ledger, 13, XID_WHOLE_GPU, (end - window) * SECOND),
                         2 * window);
    assert_int_equal(xid_ledger_count_since(ledger, 13, XID_WHOLE_GPU, 0), 2 * end);
    assert_int_equal(xid_ledger_count_since(ledger, 14, XID_WHOLE_GPU, 0), 0);
}

static void unknown_codes_cannot_crowd_out_known_ones(void **state)
{
    const struct xid_tally *tallies;

    for (unsigned code = 2000; code > 1000; code--)
        add(XID_FROM_LOG, code, SECOND);
    add(XID_FROM_LOG, 79, SECOND);
    assert_int_equal(xid_ledger_tallies(ledger, &tallies), XID_LEDGER_MAX_UNKNOWN_CODES + 1);
    assert_int_equal(tallies[0].code, 79);
    assert_int_equal(tallies[XID_LEDGER_MAX_UNKNOWN_CODES].code, 2000);
}

static void a_cursor_gives_each_new_xid_of_its_scope_once(void **state)
{
    uint64_t whole = 0, instance = 0;
    struct recent_xid xid;
    unsigned count = 0;

    xid_ledger_add(ledger, &(struct xid){XID_FROM_LOG, 13, .from_backlog = true});
    xid_ledger_add(ledger, &(struct xid){XID_FROM_NVML, 31, .in_instance = true, .instance = 2});
    add(XID_FROM_NVML, 79, SECOND);
    add(XID_FROM_LOG, 79, SECOND);
    assert_true(xid_ledger_next(ledger, XID_WHOLE_GPU, &whole, &xid) && xid.code == 31);
    assert_true(xid_ledger_next(ledger, XID_WHOLE_GPU, &whole, &xid) && xid.code == 79);
    assert_false(xid_ledger_next(ledger, XID_WHOLE_GPU, &whole, &xid));
    assert_true(xid_ledger_next(ledger, 3, &instance, &xid) && xid.code == 79);

    for (int i = 1; i <= XID_LEDGER_RECENT + 5; i++)
        add(XID_FROM_NVML, 45, i * SECOND);
    while (xid_ledger_next(ledger, XID_WHOLE_GPU, &whole, &xid))
        assert_int_equal(xid.at_ns, (6 + count++) * SECOND);
    assert_int_equal(count, XID_LEDGER_RECENT);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_burst_seen_twice_counts_once),
        TEST(the_second_report_names_the_process),
        TEST(a_cursor_gives_each_new_xid_of_its_scope_once),
        TEST(windows_hold_through_a_day_of_storm),
        TEST(unknown_codes_cannot_crowd_out_known_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
