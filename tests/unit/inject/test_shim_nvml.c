#include "fake_driver.h"

#include <pthread.h>

static unsigned degrees;

static int temperature(int gpu)
{
    return driver.nvmlDeviceGetTemperature(&devices[gpu], 0, &degrees);
}

static void only_known_symbols_are_wrapped_and_each_is_logged_once(void **state)
{
    char text[64] = "";
    int log = name_new_file("WARPGAUGE_INJECT_CALLS");

    assert_ptr_equal(wrap("nvmlNovel", succeed), succeed);
    assert_int_equal(temperature(0) + temperature(1), 0);
    assert_true(read(log, text, sizeof(text) - 1) > 0);
    assert_string_equal(text, "nvmlDeviceGetTemperature\n");
}

static void a_gpus_errors_follow_the_thread_but_spare_initialisation(void **state)
{
    struct nvml_device *handle;

    INJECT(1, {"kind" : "error", "code" : 17});
    assert_int_equal(driver.nvmlDeviceGetHandleByIndex_v2(1, &handle), 17);
    assert_int_equal(driver.nvmlEventSetCreate(NULL), 17);
    assert_int_equal(driver.nvmlInit_v2(), 0);
    assert_int_equal(temperature(0), 0);
    assert_int_equal(driver.nvmlEventSetCreate(NULL), 0);
}

static void a_placeholder_comes_as_often_as_asked(void **state)
{
    INJECT(0, {"kind" : "impossible", "call" : "nvmlDeviceGetTemperature", "count" : 1});
    assert_true(temperature(0) == 0 && degrees > 1000000);
    assert_true(temperature(0) == 0 && degrees == 40);
}

static void xids_and_loss_end_a_long_wait(void **state)
{
    struct nvml_event_set *sets[] = {(void *)"a", (void *)"b"};
    struct nvml_event event;

    INJECT(1, {"kind" : "xid", "code" : 45});
    for (int gpu = 0; gpu < 2; gpu++)
        driver.nvmlDeviceRegisterEvents(&devices[gpu], NVML_EVENT_XID, sets[gpu]);
    INJECT(1, {"kind" : "xid", "code" : 13, "count" : 2, "after" : 0.05});
    for (int i = 0; i < 2; i++) {
        assert_int_equal(driver.nvmlEventSetWait_v2(sets[1], &event, 60000), 0);
        assert_true(event.data == 13 && event.device == &devices[1]);
    }
    INJECT(1, {"kind" : "lost", "after" : 0.05});
    assert_int_equal(driver.nvmlEventSetWait_v2(sets[1], &event, 60000), NVML_GPU_IS_LOST);
    assert_int_equal(driver.nvmlEventSetWait_v2(sets[0], &event, 30), NVML_TIMEOUT);
    assert_int_equal(temperature(1), NVML_GPU_IS_LOST);
}

static void cuda_starts_only_without_the_lost_gpu(void **state)
{
    INJECT(0, {"kind" : "lost"});
    assert_int_equal(driver.cuInit(0), CUDA_UNKNOWN);
    visible_gpus = 1;
    assert_int_equal(driver.cuInit(0), 0);
}

static void a_driver_reload_needs_a_new_process(void **state)
{
    assert_int_equal(driver.nvmlInit_v2(), 0);
    INJECT(ALL, {"kind" : "mismatch"});
    assert_int_equal(driver.cuInit(0), CUDA_SYSTEM_DRIVER_MISMATCH);
    fault_table_clear(table, NULL);
    assert_int_equal(temperature(0), NVML_LIB_RM_VERSION_MISMATCH);
    start_worker();
    assert_int_equal(driver.nvmlInit_v2() + temperature(0), 0);
}

static void a_new_worker_escapes_a_fault_that_lasts_until_then(void **state)
{
    INJECT(0, {"kind" : "error", "until" : "worker"});
    assert_int_equal(temperature(0), NVML_UNKNOWN);
    start_worker();
    assert_int_equal(temperature(0), 0);
}

static void *call_gpu_1(void *unused)
{
    driver.nvmlDeviceGetTemperature(&devices[1], 0, &(unsigned){0});
    return NULL;
}

static void a_hang_with_the_lock_blocks_other_gpus(void **state)
{
    pthread_t thread;
    int64_t start_ns = clock_now_ns();

    INJECT(1, {"kind" : "hang", "lock" : true, "seconds" : 1});
    pthread_create(&thread, NULL, call_gpu_1, NULL);
    clock_sleep_ns(500 * MS);
    assert_int_equal(temperature(0), 0);
    assert_true(clock_now_ns() - start_ns >= SECOND);
    pthread_join(thread, NULL);
}

static struct nvml_gpm_query query = {.count = 2, .metrics = {{NVML_GPM_SM}, {NVML_GPM_PCIE_RX}}};

static void open_gpm_session(void)
{
    driver.nvmlGpmSampleAlloc(&query.earlier);
    driver.nvmlGpmSampleAlloc(&query.later);
}

static void take(struct nvml_gpm_sample *sample)
{
    driver.nvmlGpmSampleGet(&devices[0], sample);
    clock_sleep_ns(20 * MS);
}

static bool window_reads(double sm, double pcie)
{
    take(query.earlier);
    take(query.later);
    driver.nvmlGpmMetricsGet(&query);
    return query.metrics[0].value == sm && query.metrics[1].value == pcie;
}

static void frozen_gpm_dilutes_then_reads_zero_until_a_new_session(void **state)
{
    open_gpm_session();
    take(query.earlier);
    INJECT(0, {"kind" : "frozen-sm"});
    take(query.later);
    driver.nvmlGpmMetricsGet(&query);
    assert_true(query.metrics[0].value > 0 && query.metrics[0].value < TRUTH);
    assert_true(window_reads(0, TRUTH));
    INJECT(0, {"kind" : "frozen"});
    assert_true(window_reads(0, 0));
    open_gpm_session();
    assert_true(window_reads(TRUTH, TRUTH));
    INJECT(0, {"kind" : "impossible"});
    assert_true(window_reads(129, TRUTH));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(only_known_symbols_are_wrapped_and_each_is_logged_once),
        TEST(a_gpus_errors_follow_the_thread_but_spare_initialisation),
        TEST(a_placeholder_comes_as_often_as_asked),
        TEST(xids_and_loss_end_a_long_wait),
        TEST(cuda_starts_only_without_the_lost_gpu),
        TEST(a_driver_reload_needs_a_new_process),
        TEST(a_new_worker_escapes_a_fault_that_lasts_until_then),
        TEST(a_hang_with_the_lock_blocks_other_gpus),
        TEST(frozen_gpm_dilutes_then_reads_zero_until_a_new_session),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
