#include "worker/thread_pool.h"

#include "worker/lane_session.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* Longer than a round of device fields, of which the energy call takes 3 to 18 ms. */
#define LONGEST_WAIT_NS (25 * MS)

struct pool_lane {
    struct lane_session session;
    struct pool *pool;
    struct request next;
    bool has_next, working;
    STAILQ_ENTRY(pool_lane) later;
};

STAILQ_HEAD(lane_queue, pool_lane);

/* While any work waits, a thread has been woken or the timer is running. */
struct pool {
    pthread_cond_t posted;
    struct lane_queue brief, lengthy;
    unsigned waiting;    /* in the two queues */
    bool needs_receiver; /* that is work too, and comes last */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct pool_lane *lanes[LANE_COUNT];
static struct pool *shared; /* or NULL */
static void (*receive_requests)(void);
static int timer;
static bool timer_is_set;

static struct pool *pool_new(void)
{
    struct pool *pool = xcalloc(1, sizeof(*pool));

    pthread_cond_init(&pool->posted, NULL);
    STAILQ_INIT(&pool->brief);
    STAILQ_INIT(&pool->lengthy);
    return pool;
}

static unsigned work_in(const struct pool *pool)
{
    return pool->waiting + pool->needs_receiver;
}

static void set_timer(bool is_set)
{
    const struct itimerspec setting = {.it_value.tv_nsec = is_set ? LONGEST_WAIT_NS : 0};

    if (is_set != timer_is_set)
        timerfd_settime(timer, 0, &setting, NULL);
    timer_is_set = is_set;
}

/* Whether it is done in a few milliseconds, on a sound GPU. */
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

/* Like the next, it is called with the lock, and works without it. */
static void serve_lane(struct pool *pool)
{
    struct lane_queue *queue = STAILQ_EMPTY(&pool->brief) ? &pool->lengthy : &pool->brief;
    struct pool_lane *lane = STAILQ_FIRST(queue);
    struct request request = lane->next;

    STAILQ_REMOVE_HEAD(queue, later);
    pool->waiting--;
    lane->has_next = false;
    lane->working = true;
    if (work_in(pool) > 0 && !is_brief(&request))
        pthread_cond_signal(&pool->posted);
    else if (pool == shared)
        set_timer(work_in(pool) > 0);
    pthread_mutex_unlock(&lock);
    lane_session_serve(&lane->session, &request);
    pthread_mutex_lock(&lock);
    lane->working = false;
    if (lane->has_next)
        enqueue(lane);
}

static void receive(struct pool *pool)
{
    pool->needs_receiver = false;
    set_timer(false);
    pthread_mutex_unlock(&lock);
    receive_requests();
    pthread_mutex_lock(&lock);
    pool->needs_receiver = true;
}

static void *run(void *argument)
{
    struct pool *pool = argument;

    pthread_mutex_lock(&lock);
    for (;;) {
        if (pool->waiting > 0)
            serve_lane(pool);
        else if (pool->needs_receiver)
            receive(pool);
        else
            pthread_cond_wait(&pool->posted, &lock);
    }
    return NULL;
}

static int add_thread(struct pool *pool)
{
    pthread_t thread;

    return pthread_create(&thread, NULL, run, pool);
}

/* Its first thread is one more than the lanes can keep busy, so there is always one to receive. */
int pool_share(void (*receive_and_post)(void))
{
    timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (timer < 0)
        return errno;
    receive_requests = receive_and_post;
    shared = pool_new();
    shared->needs_receiver = true;
    return add_thread(shared);
}

void pool_watch(void)
{
    uint64_t expirations;

    if (read(timer, &expirations, sizeof(expirations)) < 0)
        return;
    pthread_mutex_lock(&lock);
    set_timer(false);
    for (unsigned i = 0; i < work_in(shared); i++)
        pthread_cond_signal(&shared->posted);
    pthread_mutex_unlock(&lock);
}

static int add_lane(unsigned number, struct call_trace *trace)
{
    struct pool *pool = shared != NULL ? shared : pool_new();
    int error = add_thread(pool);

    if (error == 0) {
        lanes[number] = xcalloc(1, sizeof(*lanes[number]));
        lanes[number]->session.trace = trace;
        lanes[number]->pool = pool;
    } else if (pool != shared) {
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
    /* In the shared pool, the caller is about to look for work itself. */
    if (lane->pool != shared)
        pthread_cond_signal(&lane->pool->posted);
    return 0;
}

void pool_close_lanes(void)
{
    for (unsigned lane = 0; lane < LANE_COUNT; lane++) {
        if (lanes[lane] != NULL)
            pool_post(&(struct request){.kind = REQUEST_CLOSE, .lane = lane}, NULL);
    }
}

bool pool_lane_is_idle(unsigned lane)
{
    pthread_mutex_lock(&lock);
    bool idle = lanes[lane] == NULL || (!lanes[lane]->has_next && !lanes[lane]->working);
    pthread_mutex_unlock(&lock);
    return idle;
}
