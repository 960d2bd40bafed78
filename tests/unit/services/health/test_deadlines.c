/* What one GPU's fault costs the others, and when it is judged: the engine on a simulated clock. */
#include "base/log.h"
#include "engine/internal.h"
#include "model_run.h"

#define INTERVAL_NS SECOND
#define PHASE_STEP_NS (20 * MS)
enum {
    VICTIM = 1
};

static struct watch *watch;

/* Four sound GPUs, which have been read every second for a while. */
static void begin(enum lock_scope lock, int64_t phase_ns)
{
    const struct field *field = field_by_id(FIELD_GPU_UTIL);

    run_begin(&(struct schedule){.gpu_count = MOST_GPUS, .lock = lock, .init_ns = 50 * MS}, false);
    run_for(MS);
    watch = watch_new(run.engine, &field, 1, INTERVAL_NS, &(struct selector){.kind = 'g'});
    run_for(5 * SECOND + phase_ns);
    assert_int_equal(oracle_awaited_gpu(), NO_GPU);
}

static void end(void)
{
    assert_string_equal(oracle.violation, "");
    watch_free(watch);
    run_end();
}

/* The longest that a sound GPU goes unread in the minute after the victim's fault. */
static int64_t longest_silence_ns(enum step_kind fault, enum lock_scope lock)
{
    int64_t longest_ns = 0;

    for (int64_t phase_ns = 0; phase_ns < INTERVAL_NS; phase_ns += PHASE_STEP_NS) {
        begin(lock, phase_ns);
        take_step(&(struct step){.kind = fault, .gpu = VICTIM});
        for (int64_t passed_ns = 0; passed_ns < 60 * SECOND; passed_ns += PHASE_STEP_NS) {
            run_for(PHASE_STEP_NS);
            FOR_EACH_GPU(gpu, run.engine) {
                const struct lane *lane = &gpu->monitor.lanes[SOURCE_NVML];
                if (gpu->id == VICTIM)
                    continue;
                assert_null(lane->failure);
                longest_ns = max_i64(longest_ns, loop.now_ns - lane->success_ns);
            }
        }
        assert_in_range(oracle.levels[VICTIM], HEALTH_WARNING, HEALTH_FAILED);
        end();
    }
    return longest_ns;
}

static void a_lost_or_hung_gpu_costs_the_others_no_reading(void **state)
{
    assert_in_range(longest_silence_ns(STEP_LOST, LOCK_NONE), 0, INTERVAL_NS * 3 / 2);
    assert_in_range(longest_silence_ns(STEP_LOST, LOCK_PROCESS), 0, INTERVAL_NS * 3 / 2);
    assert_in_range(longest_silence_ns(STEP_HUNG, LOCK_NONE), 0, INTERVAL_NS * 3 / 2);
}

static void the_others_are_fresh_within_5_s_of_a_hang_that_holds_their_lock(void **state)
{
    assert_in_range(longest_silence_ns(STEP_HUNG, LOCK_PROCESS), DRIVER_TIMEOUT_NS, 5 * SECOND);
}

/* One lane is judged, and which of them that is must not decide what the others show. */
static void every_lane_that_is_stuck_with_the_culprit_says_so(void **state)
{
    begin(LOCK_NONE, 0);
    const struct monitor *monitor = &run.engine->gpus[VICTIM]->monitor;
    take_step(&(struct step){.kind = STEP_HUNG, .gpu = VICTIM});
    /* In a new worker, both lanes hang as they open. */
    engine_rediscover(run.engine);
    run_for(DRIVER_TIMEOUT_NS * 3 / 2);
    const struct lane *lanes = monitor->lanes;
    assert_true((lanes[SOURCE_NVML].failure == NULL) != (lanes[SOURCE_EVENTS].failure == NULL));
    for (enum source source = SOURCE_NVML; source <= SOURCE_EVENTS; source += SOURCE_EVENTS) {
        assert_non_null(monitor_obstacle(monitor, source));
        assert_int_equal(monitor_obstacle(monitor, source)->status, STATUS_HUNG);
    }
    take_step(&(struct step){.kind = STEP_RESET, .gpu = VICTIM});
    run_for(60 * SECOND);
    assert_null(monitor_obstacle(monitor, SOURCE_NVML));
    assert_null(monitor_obstacle(monitor, SOURCE_EVENTS));
    end();
}

/* A client can ask between any two callbacks, so the verdict must not wait for the next turn. */
static void health_is_judged_with_the_reply_that_changes_it(void **state)
{
    struct health_report report;

    begin(LOCK_NONE, 0);
    const struct gpu *gpu = run.engine->gpus[VICTIM];
    take_step(&(struct step){.kind = STEP_LOST, .gpu = VICTIM});
    for (int64_t until_ns = loop.now_ns + 2 * INTERVAL_NS;
         gpu->monitor.lanes[SOURCE_NVML].failure == NULL && loop.now_ns < until_ns;)
        loop_step();
    health_of_gpu(gpu, &report);
    assert_int_equal(report.level, HEALTH_FAILED);
    end();
}

/* Such a worker's one reply is addressed to no GPU. */
static void health_is_judged_when_a_worker_finds_no_driver(void **state)
{
    struct health_report report;

    begin(LOCK_NONE, 0);
    supervisor_retire(run.engine->supervisor.shared[WORKER_NVML],
                      reason_of(STATUS_NO_DRIVER, "the driver is not loaded"), loop.now_ns);
    FOR_EACH_GPU(gpu, run.engine) {
        health_of_gpu(gpu, &report);
        assert_int_equal(report.level, HEALTH_WARNING);
    }
    end();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lost_or_hung_gpu_costs_the_others_no_reading),
        cmocka_unit_test(the_others_are_fresh_within_5_s_of_a_hang_that_holds_their_lock),
        cmocka_unit_test(every_lane_that_is_stuck_with_the_culprit_says_so),
        cmocka_unit_test(health_is_judged_with_the_reply_that_changes_it),
        cmocka_unit_test(health_is_judged_when_a_worker_finds_no_driver),
    };

    log_configure(LEVEL_ERROR + 1, false);
    host_make();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    host_remove();
    return failures;
}
