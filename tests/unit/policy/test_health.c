#include "base/clock.h"
#include "policy/health.h"
#include "unit.h"

static struct health *health;
static struct health_report report;
static int64_t now;

static int start(void **state)
{
    health = health_new();
    now = 1000 * SECOND;
    return 0;
}

static int stop(void **state)
{
    health_free(health);
    return 0;
}

static enum health_level level(void)
{
    health_evaluate(health, now, &report);
    return report.level;
}

static enum health_level after_xid(unsigned code, const char *detail)
{
    struct xid xid = {.code = code, .at_ns = now};

    TEXT_COPY(xid.detail, detail);
    health_note_xid(health, &xid);
    return level();
}

static enum health_level after_value(int seconds, unsigned field, double value)
{
    now += seconds * SECOND;
    health_note_value(health, field, value, now);
    return level();
}

static void applications_do_not_condemn(void **state)
{
    static const unsigned codes[] = {11, 13, 25, 31, 43, 45, 69, 137};

    for (size_t i = 0; i < ARRAY_LEN(codes); i++)
        assert_int_equal(after_xid(codes[i], ""), HEALTH_WELL);
}

static void mild_xids_hide_nothing_and_lapse(void **state)
{
    for (unsigned code = 1; code < 45; code++)
        after_xid(code, "");
    assert_int_equal(after_xid(95, ""), HEALTH_FAILED);
    assert_int_equal(after_xid(94, ""), HEALTH_FAILED);
    assert_int_equal(report.count, HEALTH_MAX_INCIDENTS);
    assert_string_equal(report.incidents[0].code, "DCGM_FR_UNCONTAINED_ERROR");
    assert_int_equal(report.changes_at_ns, now + 600 * SECOND);
    now = report.changes_at_ns;
    assert_int_equal(level(), HEALTH_FAILED);
    assert_int_equal(report.count, 1);
    health_note_reset(health, now);
    assert_int_equal(level(), HEALTH_WELL);
}

static void nvlink_xids_follow_their_line(void **state)
{
    assert_int_equal(after_xid(145, ""), HEALTH_WARNING);
    assert_int_equal(after_xid(145, "RLW Nonfatal"), HEALTH_WELL);
    assert_int_equal(after_xid(146, "TLW Nonfatal"), HEALTH_WELL);
    assert_int_equal(after_xid(146, ""), HEALTH_WELL);
    assert_int_equal(after_xid(146, "TLW Fatal"), HEALTH_FAILED);
    assert_int_equal(after_xid(146, "TLW Nonfatal"), HEALTH_FAILED);
}

static void recovery_actions(void **state)
{
    assert_int_equal(after_xid(154, "from 0x0 (None) to 0x1 (Reset)"), HEALTH_FAILED);
    assert_int_equal(after_xid(154, "from 0x1 (Reset) to 0x0 (None)"), HEALTH_WELL);
    after_xid(48, "");
    assert_int_equal(after_value(1, 1523, 0), HEALTH_FAILED);
    after_value(1, 1523, 1);
    assert_string_equal(report.incidents[0].code, "DCGM_FR_GPU_RECOVERY_RESET");
    assert_int_equal(after_value(1, 1523, 0), HEALTH_WELL);
}

static void lost_and_unresponsive(void **state)
{
    health_note_unresponsive(health, true);
    health_note_lost(health, true);
    assert_int_equal(level(), HEALTH_FAILED);
    health_note_lost(health, false);
    assert_int_equal(level(), HEALTH_WARNING);
}

static void counters_are_judged_by_their_growth(void **state)
{
    assert_int_equal(after_value(0, 202, 5000), HEALTH_WELL);
    assert_int_equal(after_value(600, 202, 5100), HEALTH_WELL);
    assert_int_equal(after_value(30, 202, 5120), HEALTH_WELL);
    assert_int_equal(after_value(30, 202, 5140), HEALTH_WARNING);
    assert_int_equal(after_value(60, 202, 5140), HEALTH_WELL);
    assert_int_equal(after_value(0, 409, 10), HEALTH_WELL);
    assert_int_equal(after_value(1, 409, 0), HEALTH_WELL);
    assert_int_equal(after_value(1, 409, 1), HEALTH_WARNING);
    assert_int_equal(after_value(1, 409, 9000), HEALTH_FAILED);
    assert_int_equal(report.count, 1);
}

static void worn_memory_outlasts_a_reset(void **state)
{
    assert_int_equal(after_value(0, 390, 60), HEALTH_WELL);
    assert_int_equal(after_value(0, 391, 3), HEALTH_FAILED);
    after_value(0, 311, 1);
    assert_int_equal(report.count, 2);
    health_note_reset(health, now);
    assert_int_equal(level(), HEALTH_FAILED);
    assert_int_equal(report.count, 1);
}

static void every_listed_field_has_a_rule(void **state)
{
    const uint16_t *ids;
    size_t count = health_fields(true, &ids);

    for (size_t i = 0; i < count; i++) {
        stop(state);
        start(state);
        assert_int_equal(after_value(1, ids[i], 0), HEALTH_WELL);
        assert_int_not_equal(after_value(1, ids[i], ids[i] == 1523 ? 3 : 1000), HEALTH_WELL);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(applications_do_not_condemn),   TEST(mild_xids_hide_nothing_and_lapse),
        TEST(nvlink_xids_follow_their_line), TEST(recovery_actions),
        TEST(lost_and_unresponsive),         TEST(counters_are_judged_by_their_growth),
        TEST(worn_memory_outlasts_a_reset),  TEST(every_listed_field_has_a_rule),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
