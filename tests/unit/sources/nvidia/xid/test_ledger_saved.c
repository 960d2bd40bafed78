#include "base/clock.h"
#include "sources/nvidia/xid/ledger_saved.h"
#include "unit.h"

#include <jansson.h>
#include <string.h>

#define NOW (100000 * SECOND)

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

static bool add(struct xid xid)
{
    return xid_ledger_add(ledger, &xid);
}

static bool add_from_backlog(unsigned code)
{
    return add((struct xid){XID_FROM_LOG, code, .at_ns = NOW, .from_backlog = true});
}

static uint64_t total(unsigned code, int instance)
{
    return xid_ledger_count_since(ledger, code, instance, 0);
}

static json_t *save(bool reads_log)
{
    struct arena arena = {0};
    struct saved_ledger saved = xid_ledger_save(ledger, reads_log, NOW, &arena);
    struct buffer text = {0};

    codec_write(&saved_ledger_schema, &saved, &text);
    json_t *json = json_loads(text.data, 0, NULL);
    buffer_free(&text);
    arena_free(&arena);
    return json;
}

static bool restore(const json_t *json, bool rereads_log, int64_t now_ns)
{
    char *text = json_dumps(json, 0);
    struct arena arena = {0};
    struct saved_ledger saved = {0};
    struct buffer error = {0};
    bool taken = codec_read(&saved_ledger_schema, text, strlen(text), &arena, &saved, &error) &&
                 xid_ledger_restore(ledger, &saved, rereads_log, now_ns);

    buffer_free(&error);
    arena_free(&arena);
    free(text);
    return taken;
}

static void restart(bool read_log, bool rereads_log, int64_t now_ns)
{
    json_t *saved = save(read_log);

    xid_ledger_free(ledger);
    ledger = xid_ledger_new();
    assert_true(restore(saved, rereads_log, now_ns));
    json_decref(saved);
}

static void counts_the_latest_and_holders_outlast_a_restart(void **state)
{
    add((struct xid){XID_FROM_LOG, 13, .at_ns = SECOND, .in_instance = true, .instance = 5});
    add((struct xid){XID_FROM_LOG, 13, .at_ns = 50 * SECOND});
    add((struct xid){XID_FROM_LOG, 31, .at_ns = 60 * SECOND, .in_instance = true, .instance = 2,
                     .pid = 42, .process = "train", .detail = "MMU Fault"});
    assert_true(xid_ledger_set_holders(ledger, 2, "job 7"));
    restart(true, false, NOW);

    assert_int_equal(total(13, XID_WHOLE_GPU), 2);
    assert_int_equal(total(13, 2), 1);
    assert_int_equal(xid_ledger_count_since(ledger, 13, XID_WHOLE_GPU, 2 * SECOND), 1);
    assert_int_equal(xid_ledger_latest(ledger, 5)->at_ns, 50 * SECOND);
    const struct xid *latest = xid_ledger_latest(ledger, XID_WHOLE_GPU);
    assert_int_equal(latest->code, 31);
    assert_int_equal(xid_scope(latest), 2);
    assert_int_equal(latest->pid, 42);
    assert_string_equal(latest->process, "train");
    assert_string_equal(latest->detail, "MMU Fault");
    assert_string_equal(xid_ledger_holders(ledger, 2), "job 7");
    assert_null(xid_ledger_holders(ledger, 5));

    add((struct xid){XID_FROM_LOG, 43, .at_ns = NOW});
    assert_int_equal(xid_ledger_latest(ledger, 2)->code, 43);
}

static void a_cleared_xid_stays_cleared_and_counted(void **state)
{
    add((struct xid){XID_FROM_LOG, 48, .at_ns = SECOND});
    xid_ledger_clear_latest(ledger, SECOND);
    restart(true, false, NOW);
    assert_null(xid_ledger_latest(ledger, XID_WHOLE_GPU));
    assert_int_equal(total(48, XID_WHOLE_GPU), 1);
}

static void a_line_that_was_still_to_come_is_not_counted_again(void **state)
{
    add((struct xid){XID_FROM_NVML, 48, .at_ns = NOW - 60 * SECOND}); /* its line is overdue */
    add((struct xid){XID_FROM_NVML, 48, .at_ns = NOW - SECOND});
    restart(true, false, NOW);
    assert_false(add_from_backlog(48));
    assert_true(add_from_backlog(48));
    assert_int_equal(total(48, XID_WHOLE_GPU), 3);
}

static void a_log_that_is_read_again_adds_only_what_is_new(void **state)
{
    for (int i = 1; i <= 3; i++)
        add((struct xid){XID_FROM_LOG, 48, .at_ns = i * SECOND});
    restart(true, true, NOW);
    restart(false, false, NOW); /* an engine in between never got to the log */
    for (int i = 0; i < 3; i++)
        assert_false(add_from_backlog(48));
    assert_true(add_from_backlog(48));
    assert_int_equal(total(48, XID_WHOLE_GPU), 4);
}

static void a_long_storm_is_saved_small_and_never_undercounted(void **state)
{
    for (int64_t ago = 3000; ago > 0; ago--)
        add((struct xid){XID_FROM_LOG, 13, .at_ns = NOW - ago * SECOND});
    json_t *saved = save(true);
    assert_in_range(json_dumpb(saved, NULL, 0, JSON_COMPACT), 1, 4096);
    json_decref(saved);
    restart(true, false, NOW);
    for (int64_t ago = 0; ago <= 3000; ago++)
        assert_in_range(xid_ledger_count_since(ledger, 13, XID_WHOLE_GPU, NOW - ago * SECOND), ago,
                        ago < 30 ? ago : 2 * ago);
    assert_int_equal(total(13, XID_WHOLE_GPU), 3000);
}

static void restoring_again_adds_nothing_and_keeps_what_is_newer(void **state)
{
    add((struct xid){XID_FROM_LOG, 13, .at_ns = SECOND});
    json_t *saved = save(true);
    add((struct xid){XID_FROM_LOG, 13, .at_ns = 2 * SECOND});
    assert_true(restore(saved, false, NOW));
    assert_int_equal(total(13, XID_WHOLE_GPU), 2);
    assert_int_equal(xid_ledger_latest(ledger, XID_WHOLE_GPU)->at_ns, 2 * SECOND);
    json_decref(saved);
}

static void no_xid_lies_ahead_of_a_clock_that_started_anew(void **state)
{
    add((struct xid){XID_FROM_LOG, 13, .at_ns = NOW});
    restart(true, false, SECOND);
    assert_int_equal(xid_ledger_latest(ledger, XID_WHOLE_GPU)->at_ns, SECOND);
    assert_int_equal(xid_ledger_count_since(ledger, 13, XID_WHOLE_GPU, 2 * SECOND), 0);
    assert_int_equal(total(13, XID_WHOLE_GPU), 1);
}

static void values_out_of_range_are_refused(void **state)
{
    static const struct {
        const char *list, *key, *value;
    } changes[] = {
        {"counts", "xid", "-1"},
        {"counts", "xid", "65536"},
        {"counts", "instance", "-2"},
        {"counts", "instance", "64"},
        {"counts", "unlogged", "-1"},
        {"counts", "totals", "[[1, -1]]"},
        {"counts", "totals", "[[1, 9223372036854775807]]"},
        {"counts", "totals", "[[1]]"},
        {"latest", "xid", "65536"},
        {"latest", "instance", "64"},
        {"latest", "serial", "-1"},
        {"latest", "serial", "9223372036854775807"},
        {"latest", "at_ns", "-1"},
        {"latest", "pid", "null"},
    };

    add((struct xid){XID_FROM_LOG, 13, .at_ns = SECOND});
    for (size_t i = 0; i < ARRAY_LEN(changes); i++) {
        json_t *saved = save(true);
        json_object_set_new(json_array_get(json_object_get(saved, changes[i].list), 0),
                            changes[i].key, json_loads(changes[i].value, JSON_DECODE_ANY, NULL));
        if (restore(saved, false, NOW))
            fail_msg("took %s for %s in %s", changes[i].value, changes[i].key, changes[i].list);
        json_decref(saved);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(counts_the_latest_and_holders_outlast_a_restart),
        TEST(a_cleared_xid_stays_cleared_and_counted),
        TEST(a_line_that_was_still_to_come_is_not_counted_again),
        TEST(a_log_that_is_read_again_adds_only_what_is_new),
        TEST(a_long_storm_is_saved_small_and_never_undercounted),
        TEST(restoring_again_adds_nothing_and_keeps_what_is_newer),
        TEST(no_xid_lies_ahead_of_a_clock_that_started_anew),
        TEST(values_out_of_range_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
