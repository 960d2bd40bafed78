/* Lists that are longer than any simulated GPU's, and how long one is kept. */
#include "unit.h"

#include "sources/nvidia/nvml/process_list.h"

#include <string.h>

enum {
    FIRST_PID = 1 << 23 /* beyond any real one */
};

static unsigned running, starting_each_call;
static struct process_list list;
static struct reason why;

static int fake_list(struct nvml_device *device, unsigned *count, struct nvml_process *records)
{
    unsigned capacity = *count;

    *count = running += starting_each_call;
    if (running > capacity)
        return NVML_INSUFFICIENT_SIZE;
    for (unsigned i = 0; i < running; i++)
        records[i] = (struct nvml_process){FIRST_PID + i, i * MIB, UINT32_MAX, UINT32_MAX};
    return NVML_OK;
}

static void read_list(unsigned count, unsigned starting)
{
    nvml = (struct nvml_table){.nvmlDeviceGetComputeRunningProcesses_v3 = fake_list};
    running = count;
    starting_each_call = starting;
    process_list_read(NULL, false, &list, &why);
}

static void the_buffer_grows_to_hold_a_list_that_is_growing_too(void **state)
{
    read_list(1500, 10);
    assert_int_equal(why.status, STATUS_OK);
    assert_int_equal(list.total, 1520);
    assert_int_equal(list.items[0].pid, FIRST_PID + 1519);
    assert_int_equal(list.items[0].memory_bytes, 1519 * MIB);
}

static void an_absurd_length_is_refused_with_the_limit(void **state)
{
    read_list(UINT32_MAX, 0);
    assert_int_equal(why.status, STATUS_ERROR);
    assert_non_null(strstr(why.text, "16384"));
}

static void a_list_is_kept_for_five_seconds_while_the_memory_in_use_stands_still(void **state)
{
    static const struct {
        int64_t used_mib;
        unsigned listed; /* one more process runs in each second */
    } seconds[] = {{900, 1}, {900, 2}, {900, 2},  {900, 2},  {900, 2}, {900, 2}, {900, 7},
                   {900, 7}, {901, 9}, {901, 10}, {901, 10}, {-1, 12}, {-1, 13}, {-1, 14}};
    static struct kept_processes kept;

    read_list(0, 0);
    for (size_t i = 0; i < ARRAY_LEN(seconds); i++) {
        running++;
        assert_true(
            process_list_renew(NULL, false, seconds[i].used_mib, (int64_t)i * SECOND, &kept));
        assert_int_equal(kept.list.count, seconds[i].listed);
    }
}

static void a_list_that_was_refused_is_not_kept(void **state)
{
    static struct kept_processes kept;

    read_list(UINT32_MAX, 0);
    assert_false(process_list_renew(NULL, false, 900, 0, &kept));
    assert_false(process_list_renew(NULL, false, 900, SECOND, &kept));
    running = 1;
    assert_true(process_list_renew(NULL, false, 900, 2 * SECOND, &kept));
    assert_int_equal(kept.list.count, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_buffer_grows_to_hold_a_list_that_is_growing_too),
        cmocka_unit_test(an_absurd_length_is_refused_with_the_limit),
        cmocka_unit_test(a_list_is_kept_for_five_seconds_while_the_memory_in_use_stands_still),
        cmocka_unit_test(a_list_that_was_refused_is_not_kept),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
