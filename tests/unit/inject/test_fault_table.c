#include "unit.h"

#include "base/clock.h"
#include "inject/fault_slots.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int fd;
static struct fault_table *table;
static struct buffer error;

static int open_table(void **state)
{
    fd = memfd_create("faults", 0);
    table = fault_table_map(fd, &error);
    return table == NULL;
}

static int close_table(void **state)
{
    fault_table_unmap(table);
    buffer_free(&error);
    return close(fd);
}

static bool add(const char *text, const char *uuid)
{
    struct fault fault;

    buffer_clear(&error);
    return fault_parse(text, clock_now_ns(), &fault, &error) &&
           fault_table_add(table, &fault, uuid, &error);
}

static struct fault_entry entry_at(size_t cursor)
{
    struct fault_entry entry;

    assert_true(fault_table_next(table, &cursor, &entry));
    return entry;
}

static void bad_faults_name_their_cause(void **state)
{
    static const char *const cases[][2] = {
        {"[]", "JSON object"},
        {"{}", "\"kind\" is missing"},
        {"{\"kind\":\"froze\"}", "one of xid, frozen"},
        {"{\"kind\":\"xid\",\"afer\":1}", "no key \"afer\""},
        {"{\"kind\":\"xid\",\"after\":-1}", "\"after\" is -1"},
        {"{\"kind\":\"xid\",\"seconds\":1e99}", "0 to 1000000"},
        {"{\"kind\":\"xid\",\"count\":1.5}", "whole number"},
        {"{\"kind\":\"error\",\"code\":0}", "\"code\" is 0"},
        {"{\"kind\":\"error\",\"call\":\"nvmlNothing\"}", "nvmlNothing"},
        {"{\"kind\":\"hang\",\"lock\":1}", "true or false"},
        {"{\"kind\":\"hang\",\"until\":\"noon\"}", "session, worker or cleared"},
        {"{\"kind\":\"frozen\",\"code\":3}", "takes no \"code\""},
        {"{\"kind\":\"no-driver\"}", "takes no GPU"},
    };
    struct fault_entry entry;

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        assert_false(add(cases[i][0], "GPU-a"));
        if (strstr(error.data, cases[i][1]) == NULL)
            fail_msg("%s gave: %s", cases[i][0], error.data);
    }
    assert_false(fault_table_next(table, &(size_t){0}, &entry));
}

static void mapping_again_keeps_the_faults_and_the_length(void **state)
{
    assert_true(add("{\"kind\":\"busy\",\"after\":2,\"seconds\":0.5}", "GPU-a"));
    assert_int_equal(ftruncate(fd, 2 * MIB), 0);
    fault_table_unmap(table);
    table = fault_table_map(fd, &error);
    assert_int_equal(lseek(fd, 0, SEEK_END), 2 * MIB);
    struct fault fault = entry_at(0).fault;
    assert_string_equal(fault.uuid, "GPU-a");
    assert_int_equal(fault.end_ns - fault.begin_ns, 500 * MS);
}

static void another_format_is_refused(void **state)
{
    assert_int_equal(pwrite(fd, "WGFAULT9", 8, 0), 8);
    assert_null(fault_table_map(fd, &error));
}

static void a_count_limits_firing_and_is_reported(void **state)
{
    assert_true(add("{\"kind\":\"error\",\"count\":2}", NULL));
    struct fault_entry entry = entry_at(0);
    assert_true(fault_table_fire(table, &entry) && fault_table_fire(table, &entry));
    assert_false(fault_table_fire(table, &entry));
    assert_true(fault_entry_is_active(&entry, clock_now_ns()));
    entry = entry_at(0);
    assert_int_equal(entry.fired, 2);
    assert_false(fault_entry_is_active(&entry, clock_now_ns()));
}

static void a_full_table_reuses_only_cleared_slots(void **state)
{
    for (size_t i = 0; i < FAULT_SLOTS; i++)
        assert_true(add("{\"kind\":\"lost\"}", i == 7 ? "GPU-b" : "GPU-a"));
    struct fault_entry kept = entry_at(6), cleared = entry_at(7);
    assert_false(add("{\"kind\":\"busy\"}", NULL));
    fault_table_clear(table, "GPU-b");
    assert_true(add("{\"kind\":\"busy\"}", NULL));
    assert_int_equal(entry_at(7).fault.kind, FAULT_BUSY);
    assert_true(fault_table_has_ended(table, &cleared));
    assert_false(fault_table_has_ended(table, &kept));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_table, close_table)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(bad_faults_name_their_cause),
        TEST(mapping_again_keeps_the_faults_and_the_length),
        TEST(another_format_is_refused),
        TEST(a_count_limits_firing_and_is_reported),
        TEST(a_full_table_reuses_only_cleared_slots),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
