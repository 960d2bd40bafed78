#include "worker/thread_pool.h"

#include "worker/lane_session.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/timerfd.h>

/* Longer than a round of device fields, of which the energy call takes 3 to 8 ms. */
#define LONGEST_WAIT_NS (10 * MS)

struct pool_lane {
    struct lane_session session;
    struct pool *pool;
    struct request next;
    bool has_next, working;
    STAILQ_ENTRY(pool_lane) later;
};

STAILQ_HEAD(lane_queue, pool_lane);

/* While a lane waits in a queue, a thread has been woken or the timer is running. */
struct pool {
    pthread_cond_t posted;
    struct lane_queue brief, lengthy;
    unsigned waiting;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct pool_lane *lanes[LANE_COUNT];
static struct pool shared;
static int timer;
static bool timer_is_set;

static struct pool *clear_pool(struct pool *pool)
{
    pthread_cond_init(&pool->posted, NULL);
    STAILQ_INIT(&pool->brief);
    STAILQ_INIT(&pool->lengthy);
    return pool;
}

int pool_init(void)
{
    clear_pool(&shared);
    return timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
}

/* Either way, it is no longer readable. */
static void set_timer(bool is_set)
{
    const struct itimerspec setting = {.it_value.tv_nsec = is_set ? LONGEST_WAIT_NS : 0};

    if (is_set != timer_is_set)
        timerfd_settime(timer, 0, &setting, NULL);
    timer_is_set = is_set;
}

/* Whether it is done without a sleep, on a sound GPU. */
static bool is_brief(const struct request *request)
{
    return request->kind == REQUEST_COLLECT && !request->driver_is_slow &&
           (source_rows[request->lane % SOURCE_COUNT].is_device ||
            (request->for_recorder && !is_instance(&request->gpu)));
}

static void enqueue(struct pool_lane *lane)
{
    struct lane_queue *queue = is_brief(&lane->next) ? &lane->pool->brief : &lane->pool->lengthy;

    STAILQ_INSERT_TAIL(queue, lane, later);
    lane->pool->waiting++;
}

static struct pool_lane *take_lane(struct pool *pool)
{
    while (pool->waiting == 0)
        pthread_cond_wait(&pool->posted, &lock);

    struct lane_queue *queue = STAILQ_EMPTY(&pool->brief) ? &pool->lengthy : &pool->brief;
    struct pool_lane *lane = STAILQ_FIRST(queue);
    STAILQ_REMOVE_HEAD(queue, later);
    pool->waiting--;
    if (pool->waiting > 0 && !is_brief(&lane->next))
        pthread_cond_signal(&pool->posted);
    else if (pool == &shared)
        set_timer(pool->waiting > 0);
    return lane;
}

static void *run(void *pool)
{
    pthread_mutex_lock(&lock);
    for (;;) {
        struct pool_lane *lane = take_lane(pool);
        struct request request = lane->next;
        lane->has_next = false;
        lane->working = true;
        pthread_mutex_unlock(&lock);
        lane_session_serve(&lane->session, &request);
        pthread_mutex_lock(&lock);
        lane->working = false;
        if (lane->has_next)
            enqueue(lane);
    }
    return NULL;
}

/* CUPTI does not promise that a session may move between threads, so each has a pool of one. */
static int add_lane(unsigned number, struct call_trace *trace)
{
    bool is_alone = number % SOURCE_COUNT == SOURCE_PM;
    struct pool *pool = is_alone ? clear_pool(xcalloc(1, sizeof(*pool))) : &shared;
    pthread_t thread;
    int error = pthread_create(&thread, NULL, run, pool);

    if (error == 0) {
        lanes[number] = xcalloc(1, sizeof(*lanes[number]));
        lanes[number]->session.trace = trace;
        lanes[number]->pool = pool;
    } else if (is_alone) {
        free(pool);
    }
    return error;
}

int pool_post(const struct request *request, struct call_trace *trace)
{
    int error = lanes[request->lane] == NULL ? add_lane(request->lane, trace) : 0;
    struct pool_lane *lane = lanes[request->lane];

    if (error != 0)
        return error;
    pthread_mutex_lock(&lock);
    lane->next = *request;
    if (!lane->has_next && !lane->working)
        enqueue(lane);
    lane->has_next = true;
    pthread_mutex_unlock(&lock);
    if (lane->pool != &shared)
        pthread_cond_signal(&lane->pool->posted);
    return 0;
}

void pool_start(void)
{
    pthread_mutex_lock(&lock);
    bool needs_thread = shared.waiting > 0 && !timer_is_set;
    pthread_mutex_unlock(&lock);
    if (needs_thread)
        pthread_cond_signal(&shared.posted);
}

void pool_hurry(void)
{
    pthread_mutex_lock(&lock);
    set_timer(false);
    for (unsigned i = 0; i < shared.waiting; i++)
        pthread_cond_signal(&shared.posted);
    pthread_mutex_unlock(&lock);
}

void pool_close_lanes(void)
{
    for (unsigned lane = 0; lane < LANE_COUNT; lane++) {
        if (lanes[lane] != NULL)
            pool_post(&(struct request){.kind = REQUEST_CLOSE, .lane = lane}, NULL);
    }
    pool_hurry();
}

bool pool_lane_is_idle(unsigned lane)
{
    pthread_mutex_lock(&lock);
    bool idle = lanes[lane] == NULL || (!lanes[lane]->has_next && !lanes[lane]->working);
    pthread_mutex_unlock(&lock);
    return idle;
}
