/* The pool, with sessions that say where they ran and end when the test lets them. */
#include "unit.h"
#include "worker/lane_session.h"
#include "worker/thread_pool.h"

#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

enum {
    GPUS = 3,
    LANES = GPUS * SOURCE_COUNT,
};

static struct {
    sem_t began, may_end;
    pthread_t thread;
    uint32_t serial;
} runs[LANES];
static int timer;

void lane_session_serve(struct lane_session *session, const struct request *request)
{
    (void)session;
    runs[request->lane].thread = pthread_self();
    runs[request->lane].serial = request->serial;
    sem_post(&runs[request->lane].began);
    sem_wait(&runs[request->lane].may_end);
}

static unsigned post(unsigned gpu, enum source source, enum request_kind kind, uint32_t serial)
{
    const struct request request = {kind, lane_number(gpu, source), serial, .for_recorder = true};

    assert_int_equal(pool_post(&request, NULL), 0);
    return request.lane;
}

static void await_start(unsigned lane)
{
    assert_int_equal(sem_wait(&runs[lane].began), 0);
}

static void finish(unsigned lane)
{
    sem_post(&runs[lane].may_end);
    while (!pool_lane_is_idle(lane))
        sched_yield();
}

static bool timer_fires_within(int ms)
{
    return poll(&(struct pollfd){timer, POLLIN, 0}, 1, ms) == 1;
}

/* Every lane is in a request at once, so each has been given a thread, with no help of the timer.
 */
static int open_all(void **state)
{
    (void)state;
    for (unsigned lane = 0; lane < LANES; lane++)
        post(lane / SOURCE_COUNT, lane % SOURCE_COUNT, REQUEST_OPEN, 1);
    pool_start();
    for (unsigned lane = 0; lane < LANES; lane++)
        await_start(lane);
    for (unsigned lane = 0; lane < LANES; lane++)
        finish(lane);
    return 0;
}

static void brief_requests_follow_each_other_on_one_thread(void **state)
{
    const unsigned lanes[] = {post(0, SOURCE_GPM, REQUEST_COLLECT, 2),
                              post(0, SOURCE_NVML, REQUEST_COLLECT, 2),
                              post(1, SOURCE_NVML, REQUEST_COLLECT, 2)};

    (void)state;
    pool_start();
    for (size_t i = 0; i < ARRAY_LEN(lanes); i++) {
        finish(lanes[i]);
        await_start(lanes[i]);
    }
    for (size_t i = 1; i < ARRAY_LEN(lanes); i++)
        assert_true(pthread_equal(runs[lanes[0]].thread, runs[lanes[i]].thread));
    assert_false(timer_fires_within(50));
}

static void requests_that_hang_hold_up_the_others_only_until_the_timer(void **state)
{
    unsigned lanes[GPUS];

    (void)state;
    for (unsigned gpu = 0; gpu < GPUS; gpu++)
        lanes[gpu] = post(gpu, SOURCE_NVML, REQUEST_COLLECT, 2);
    pool_start();
    assert_true(timer_fires_within(-1));
    pool_hurry();
    for (unsigned gpu = 0; gpu < GPUS; gpu++)
        await_start(lanes[gpu]);
    assert_false(timer_fires_within(50));
    for (unsigned gpu = 0; gpu < GPUS; gpu++)
        finish(lanes[gpu]);
}

static void a_working_lane_gets_its_latest_request_afterwards(void **state)
{
    unsigned lane = post(0, SOURCE_NVML, REQUEST_COLLECT, 2);

    (void)state;
    pool_start();
    await_start(lane);
    post(0, SOURCE_NVML, REQUEST_COLLECT, 3);
    post(0, SOURCE_NVML, REQUEST_CLOSE, 4);
    pool_hurry();
    assert_false(timer_fires_within(50));
    assert_int_equal(runs[lane].serial, 2);
    sem_post(&runs[lane].may_end);
    await_start(lane);
    assert_int_equal(runs[lane].serial, 4);
    finish(lane);
}

static void a_counter_session_keeps_its_thread(void **state)
{
    (void)state;
    for (unsigned gpu = GPUS; gpu-- > 0;) {
        pthread_t opener = runs[lane_number(gpu, SOURCE_PM)].thread;
        unsigned lane = post(gpu, SOURCE_PM, REQUEST_COLLECT, 2);
        await_start(lane);
        assert_true(pthread_equal(runs[lane].thread, opener));
        finish(lane);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(brief_requests_follow_each_other_on_one_thread, open_all),
        cmocka_unit_test_setup(requests_that_hang_hold_up_the_others_only_until_the_timer,
                               open_all),
        cmocka_unit_test_setup(a_working_lane_gets_its_latest_request_afterwards, open_all),
        cmocka_unit_test_setup(a_counter_session_keeps_its_thread, open_all),
    };

    timer = pool_init();
    for (unsigned lane = 0; lane < LANES; lane++) {
        sem_init(&runs[lane].began, 0, 0);
        sem_init(&runs[lane].may_end, 0, 0);
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
