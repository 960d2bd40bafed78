#include "base/clock.h"
#include "model/fields/field.h"
#include "services/health/judge.h"
#include "unit.h"

#include <stdio.h>
#include <string.h>

static struct health judged, *health = &judged;
static struct health_report report;
static int64_t now;

static int start(void **state)
{
    now = 1000 * SECOND;
    return 0;
}

static int stop(void **state)
{
    health_free_evidence(health);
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
    assert_int_equal(after_value(0, 311, 0), HEALTH_FAILED);
    assert_int_equal(report.count, 1);
}

static void the_listed_fields_are_those_that_the_rules_use(void **state)
{
    bool used[RULE_FIELD_LIMIT] = {[67] = true, [156] = true, [237] = true, [238] = true};
    const uint16_t *ids;

    for (size_t i = 0; i < RULE_COUNT; i++) {
        unsigned field = health_rule(i)->field;
        assert_in_range(field, 1, RULE_FIELD_LIMIT - 1);
        assert_int_equal(health_rule_on(field) == health_rule(i), !used[field]);
        used[field] = true;
    }
    assert_null(health_rule_on(FIELD_ENERGY));
    for (size_t i = health_fields(&ids); i-- > 0;) {
        assert_true(used[ids[i]]);
        assert_int_equal(field_by_id(ids[i])->kind, KIND_DEVICE);
        used[ids[i]] = false;
    }
    assert_null(memchr(used, true, sizeof(used)));
}

static void incidents_come_and_go_with_their_values(void **state)
{
    static const struct {
        unsigned field;
        enum health_level level;
        double good, bad;
        const char *code;
    } cases[] = {
        {84, HEALTH_WARNING, 1, 0, "CORRUPT_INFOROM"},
        {170, HEALTH_FAILED, 0, 1, "FABRIC_PROBE_STATE"},
        {170, HEALTH_WARNING, 3, 2, "FABRIC_PROBE_STATE"},
        {170, HEALTH_FAILED, 3, 4, "FABRIC_PROBE_STATE"},
        {174, HEALTH_FAILED, 0x1aa, 0x1a9, "FIELD_VIOLATION"},
        {174, HEALTH_FAILED, 0, 0x16a, "FIELD_VIOLATION"},
        {174, HEALTH_FAILED, 0x11aa, 0x4aa, "FIELD_VIOLATION"},
        {174, HEALTH_WARNING, 0x1aa, 0x1ab, "FIELD_VIOLATION"},
        {175, HEALTH_FAILED, 1, 2, "FIELD_VIOLATION"},
        {175, HEALTH_WARNING, 0, 9, "FIELD_VIOLATION"},
        {346, HEALTH_FAILED, 0, 1, "SRAM_THRESHOLD"},
        {396, HEALTH_WARNING, 0, 1, "PENDING_ROW_REMAP"},
        {392, HEALTH_WARNING, 0, 1, "PENDING_PAGE_RETIREMENTS"},
        {393, HEALTH_WARNING, 511, 512, "UNCORRECTABLE_ROW_REMAP_LIMIT"},
        {395, HEALTH_FAILED, 0, 1, "ROW_REMAP_FAILURE"},
        {1216, HEALTH_FAILED, 15e-238, 1e-200, "NVLINK_SYMBOL_BER_THRESHOLD"},
        {1218, HEALTH_FAILED, 1e-12, 11e-13, "NVLINK_EFFECTIVE_BER_THRESHOLD"},
        {1507, HEALTH_FAILED, 0, 1, "FAULTY_MEMORY"},
    };

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        assert_int_equal(after_value(1, cases[i].field, cases[i].bad), cases[i].level);
        assert_string_equal(report.incidents[0].code + strlen("DCGM_FR_"), cases[i].code);
        assert_int_equal(after_value(1, cases[i].field, cases[i].good), HEALTH_WELL);
        after_value(1, cases[i].field, cases[i].bad);
        health_note_missing(health, cases[i].field, STATUS_ERROR, now);
        assert_int_equal(level(), cases[i].level);
        health_note_missing(health, cases[i].field, STATUS_UNSUPPORTED, now);
        assert_int_equal(level(), cases[i].level);
        assert_int_equal(after_value(1, cases[i].field, cases[i].good), HEALTH_WELL);
    }
}

static void old_errors_do_not_count_and_new_ones_lapse(void **state)
{
    static const unsigned ids[] = {419,  429,  439,  497,  498,  499,  1204, 1205, 1206,
                                   1207, 1208, 1209, 1211, 1212, 1213, 1214, 1219, 1220};
    static const unsigned slowdowns[] = {241, 1423, 1424};

    for (size_t i = 0; i < ARRAY_LEN(ids); i++) {
        assert_int_equal(after_value(1, ids[i], 7), HEALTH_WELL);
        assert_int_not_equal(after_value(1, ids[i], 8), HEALTH_WELL);
        assert_int_equal(after_value(60, ids[i], 8), HEALTH_WELL);
    }
    for (size_t i = 0; i < ARRAY_LEN(slowdowns); i++) {
        assert_int_equal(after_value(1, slowdowns[i], 7), HEALTH_WELL);
        assert_int_equal(after_value(60, slowdowns[i], 8), HEALTH_WARNING);
        assert_int_equal(after_value(119, slowdowns[i], 8), HEALTH_WARNING);
        assert_int_equal(after_value(1, slowdowns[i], 8), HEALTH_WELL);
    }
}

static void the_pcie_allowance_follows_the_fastest_recent_link(void **state)
{
    after_value(0, 237, 3);
    after_value(0, 238, 8);
    after_value(0, 202, 0);
    after_value(0, 237, 1);
    assert_int_equal(after_value(10, 202, 4), HEALTH_WELL);
    assert_int_equal(after_value(10, 202, 5), HEALTH_WARNING);
    for (int i = 0; i < 20; i++)
        after_value(10, 202, 5);
    assert_int_equal(after_value(10, 202, 7), HEALTH_WELL);
    assert_int_equal(after_value(10, 202, 8), HEALTH_WARNING);
}

static void only_a_link_that_was_up_can_be_down(void **state)
{
    struct link_evidence *links = &health->values.links;

    after_value(1, 1508, 0x3);
    assert_int_equal(links->verdict, LINKS_UP);
    assert_int_equal(after_value(1, 1508, 0x6), HEALTH_WELL);
    assert_int_equal(links->verdict, LINKS_IN_DOUBT);
    link_evidence_judge(links, LINKS_DOWN, now);
    assert_int_equal(after_value(1, 1508, 0x6), HEALTH_FAILED);
    assert_non_null(strstr(report.incidents[0].evidence, "mask 0x1"));
    assert_int_equal(after_value(1, 1508, 0x7), HEALTH_WELL);
}

static void a_pending_repair_lasts_until_the_reset(void **state)
{
    after_xid(63, "");
    now += 86400 * SECOND;
    assert_int_equal(level(), HEALTH_WARNING);
    assert_string_equal(report.incidents[0].remedy, xid_remedy_text(xid_kind(63)->remedy));
    health_note_reset(health, now);
    assert_int_equal(level(), HEALTH_WELL);
}

static void a_reset_clears_only_what_came_before_it(void **state)
{
    after_xid(48, "");
    now += 10 * SECOND;
    after_xid(119, "");
    health_note_reset(health, now - SECOND);
    assert_int_equal(level(), HEALTH_FAILED);
    assert_int_equal(report.count, 1);
    assert_int_equal(report.incidents[0].xid, 119);
}

static void stopping_peer_traffic_is_no_reset(void **state)
{
    after_xid(48, "");
    after_value(1, 1523, 3);
    assert_int_equal(after_value(1, 1523, 0), HEALTH_FAILED);
}

static void no_recovery_action_but_none_is_well(void **state)
{
    char line[64];

    for (unsigned action = 1; action <= 300; action++) {
        assert_int_not_equal(after_value(1, 1523, action), HEALTH_WELL);
        health_free_evidence(health);
        snprintf(line, sizeof(line), "from 0x0 (None) to 0x%x", action);
        after_xid(154, line);
        now += 3600 * SECOND;
        assert_int_not_equal(level(), HEALTH_WELL);
        health_free_evidence(health);
    }
}

static void growth_needs_two_readings_unless_there_was_none(void **state)
{
    after_value(0, 241, 0);
    after_value(0, 310, 5);
    assert_false(value_evidence_lacks_rate(&health->values, 241));
    assert_true(value_evidence_lacks_rate(&health->values, 310));
    assert_int_equal(after_value(1, 310, 1004), HEALTH_WELL);
    assert_false(value_evidence_lacks_rate(&health->values, 310));
    assert_int_equal(after_value(1, 310, 1005), HEALTH_WARNING);
    assert_int_equal(after_value(3600, 241, 9), HEALTH_WELL);
    assert_true(value_evidence_lacks_rate(&health->values, 241));
}

static void power_that_should_be_readable_warns_until_it_is(void **state)
{
    health_note_missing(health, 155, STATUS_UNSUPPORTED, now);
    health_note_missing(health, 150, STATUS_ERROR, now);
    assert_int_equal(level(), HEALTH_WELL);
    health_note_missing(health, 155, STATUS_ERROR, now);
    assert_int_equal(level(), HEALTH_WARNING);
    assert_int_equal(after_value(1, 155, 70), HEALTH_WELL);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(applications_do_not_condemn),
        TEST(mild_xids_hide_nothing_and_lapse),
        TEST(nvlink_xids_follow_their_line),
        TEST(recovery_actions),
        TEST(counters_are_judged_by_their_growth),
        TEST(worn_memory_outlasts_a_reset),
        TEST(the_listed_fields_are_those_that_the_rules_use),
        TEST(incidents_come_and_go_with_their_values),
        TEST(old_errors_do_not_count_and_new_ones_lapse),
        TEST(the_pcie_allowance_follows_the_fastest_recent_link),
        TEST(only_a_link_that_was_up_can_be_down),
        TEST(a_pending_repair_lasts_until_the_reset),
        TEST(a_reset_clears_only_what_came_before_it),
        TEST(stopping_peer_traffic_is_no_reset),
        TEST(no_recovery_action_but_none_is_well),
        TEST(growth_needs_two_readings_unless_there_was_none),
        TEST(power_that_should_be_readable_warns_until_it_is),

    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
