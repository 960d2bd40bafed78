/* The pool, with sessions that say where they ran and end when the test lets them. */
#include "unit.h"
#include "worker/lane_session.h"
#include "worker/thread_pool.h"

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
static sem_t receiving, has_batch;
static struct request batch[LANES];
static size_t batch_count;
static pthread_t receiver;

void lane_session_serve(struct lane_session *session, const struct request *request)
{
    (void)session;
    runs[request->lane].thread = pthread_self();
    runs[request->lane].serial = request->serial;
    sem_post(&runs[request->lane].began);
    sem_wait(&runs[request->lane].may_end);
}

static void receive(void)
{
    sem_post(&receiving);
    sem_wait(&has_batch);
    receiver = pthread_self();
    for (size_t i = 0; i < batch_count; i++)
        assert_int_equal(pool_post(&batch[i], NULL), 0);
    batch_count = 0;
}

static void await(sem_t *event)
{
    assert_int_equal(sem_wait(event), 0);
}

static unsigned add(unsigned gpu, enum source source, enum request_kind kind, uint32_t serial)
{
    batch[batch_count++] = (struct request){
        .kind = kind, .lane = lane_number(gpu, source), .serial = serial, .for_recorder = true};
    return lane_number(gpu, source);
}

static void finish(unsigned lane)
{
    sem_post(&runs[lane].may_end);
    while (!pool_lane_is_idle(lane))
        sched_yield();
}

/* Before pool_share, as in the worker for CUPTI. */
static void a_lane_that_does_not_share_keeps_its_thread(void **state)
{
    pthread_t openers[GPUS];

    (void)state;
    for (unsigned turn = 0; turn < 2 * GPUS; turn++) {
        const struct request request = {.lane = lane_number(turn % GPUS, SOURCE_PM)};
        assert_int_equal(pool_post(&request, NULL), 0);
        await(&runs[request.lane].began);
        if (turn < GPUS)
            openers[turn] = runs[request.lane].thread;
        assert_true(pthread_equal(runs[request.lane].thread, openers[turn % GPUS]));
        finish(request.lane);
    }
    assert_false(pthread_equal(openers[0], openers[1]));
}

/* All are in a request at once, and one more receives, though nothing watches the timer. */
static void lengthy_requests_get_a_thread_each_at_once(void **state)
{
    unsigned lanes[2 * GPUS];

    (void)state;
    assert_int_equal(pool_share(receive), 0);
    await(&receiving);
    for (unsigned i = 0; i < ARRAY_LEN(lanes); i++)
        lanes[i] = add(i % GPUS, i < GPUS ? SOURCE_NVML : SOURCE_GPM, REQUEST_OPEN, 1);
    sem_post(&has_batch);
    for (size_t i = 0; i < ARRAY_LEN(lanes); i++)
        await(&runs[lanes[i]].began);
    await(&receiving);
    for (size_t i = 0; i < ARRAY_LEN(lanes); i++)
        finish(lanes[i]);
}

static void brief_requests_are_served_by_the_thread_that_received_them(void **state)
{
    unsigned lanes[GPUS];

    (void)state;
    for (unsigned gpu = 0; gpu < GPUS; gpu++)
        lanes[gpu] = add(gpu, gpu == 0 ? SOURCE_GPM : SOURCE_NVML, REQUEST_COLLECT, 2);
    sem_post(&has_batch);
    for (unsigned gpu = 0; gpu < GPUS; gpu++) {
        await(&runs[lanes[gpu]].began);
        assert_true(pthread_equal(runs[lanes[gpu]].thread, receiver));
        finish(lanes[gpu]);
    }
    await(&receiving);
}

static void requests_that_hang_hold_up_other_work_only_until_the_timer(void **state)
{
    unsigned lanes[GPUS];

    (void)state;
    for (unsigned gpu = 0; gpu < GPUS; gpu++)
        lanes[gpu] = add(gpu, SOURCE_NVML, REQUEST_COLLECT, 3);
    sem_post(&has_batch);
    pool_watch();
    for (unsigned gpu = 0; gpu < GPUS; gpu++)
        await(&runs[lanes[gpu]].began);
    await(&receiving);
    for (unsigned gpu = 0; gpu < GPUS; gpu++)
        finish(lanes[gpu]);
}

static void a_working_lane_gets_its_latest_request_afterwards(void **state)
{
    unsigned lane = add(0, SOURCE_NVML, REQUEST_OPEN, 4);

    (void)state;
    sem_post(&has_batch);
    await(&runs[lane].began);
    await(&receiving);
    add(0, SOURCE_NVML, REQUEST_COLLECT, 5);
    add(0, SOURCE_NVML, REQUEST_CLOSE, 6);
    sem_post(&has_batch);
    await(&receiving);
    assert_int_equal(runs[lane].serial, 4);
    sem_post(&runs[lane].may_end);
    await(&runs[lane].began);
    assert_int_equal(runs[lane].serial, 6);
    finish(lane);
}

/* They share one pool, so their order counts. */
int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lane_that_does_not_share_keeps_its_thread),
        cmocka_unit_test(lengthy_requests_get_a_thread_each_at_once),
        cmocka_unit_test(brief_requests_are_served_by_the_thread_that_received_them),
        cmocka_unit_test(requests_that_hang_hold_up_other_work_only_until_the_timer),
        cmocka_unit_test(a_working_lane_gets_its_latest_request_afterwards),
    };

    sem_init(&receiving, 0, 0);
    sem_init(&has_batch, 0, 0);
    for (unsigned lane = 0; lane < LANES; lane++) {
        sem_init(&runs[lane].began, 0, 0);
        sem_init(&runs[lane].may_end, 0, 0);
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
