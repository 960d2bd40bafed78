/* Some thread is always outside the driver, so it can end the process in good order. */
#include "worker/worker.h"

#include "base/clock.h"
#include "base/resource_limits.h"
#include "model/fields/catalog_fields.h"
#include "sources/nvidia/abi/nvml.h"
#include "sources/nvidia/sampler/session.h"
#include "worker/lane_session.h"
#include "worker/thread_pool.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define CLOSING_TIME_NS (2 * SECOND)
#define STUCK_AFTER_NS (1 * SECOND)

static enum worker_kind kind;
static struct call_trace *traces;

static enum status start_nvml(struct reply *reply)
{
    if (nvml_start(&reply->why) != STATUS_OK)
        return reply->why.status;
    NVML(nvmlSystemGetDriverVersion, (reply->library, sizeof(reply->library)));
    return nvml_check(NVML(nvmlDeviceGetCount_v2, (&reply->gpu_count)), &reply->why);
}

static enum status start_pm(struct reply *reply)
{
    enum status status = sampler_start(&reply->why);

    TEXT_COPY(reply->library, cupti_path());
    return status;
}

static void *start_libraries(void *unused)
{
    static struct reply reply = {.kind = REPLY_STARTED};

    call_trace_into(&traces[START_TRACE]);
    reply.why.status = kind == WORKER_PM ? start_pm(&reply) : start_nvml(&reply);
    if (reply.why.status != STATUS_OK)
        limits_mention_memory(&reply.why);
    send_reply(&reply);
    return unused;
}

/* Returns 0, or the error number. */
static int start_libraries_aside(void)
{
    pthread_t starter;
    int error = pthread_create(&starter, NULL, start_libraries, NULL);

    return error != 0 ? error : pthread_detach(starter);
}

static void send_outcome(enum reply_kind reply_kind, const struct request *request,
                         const struct reason *why)
{
    const struct reply reply = {
        .kind = reply_kind, .lane = request->lane, .serial = request->serial, .why = *why};

    send_reply(&reply);
}

static void on_crash(int signal_number)
{
    call_mark_crashed();
    raise(signal_number);
}

static void on_terminate(int signal_number)
{
    (void)signal_number;
    shutdown(WORKER_SOCKET_FD, SHUT_RD);
}

static void handle_signals(void)
{
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    struct sigaction crash = {.sa_handler = on_crash, .sa_flags = (int)SA_RESETHAND};
    struct sigaction terminate = {.sa_handler = on_terminate, .sa_flags = SA_RESTART};

    for (size_t i = 0; i < ARRAY_LEN(fatal); i++)
        sigaction(fatal[i], &crash, NULL);
    sigaction(SIGTERM, &terminate, NULL);
}

static bool is_valid(const struct request *request)
{
    if ((unsigned)request->kind > REQUEST_CLOSE || request->lane >= LANE_COUNT ||
        worker_kind_of(request->lane % SOURCE_COUNT) != kind ||
        request->field_count > REQUEST_MAX_FIELDS ||
        memchr(request->gpu.uuid, 0, sizeof(request->gpu.uuid)) == NULL ||
        memchr(request->gpu.instance.uuid, 0, sizeof(request->gpu.instance.uuid)) == NULL ||
        memchr(request->gpu.bus_id, 0, sizeof(request->gpu.bus_id)) == NULL)
        return false;
    if (request->lane % SOURCE_COUNT == SOURCE_GPM && request->field_count > NVML_GPM_CAPACITY)
        return false;
    if (kind == WORKER_PM && request->kind == REQUEST_OPEN && request->pm.decode_every_ns < MS)
        return false;
    for (size_t i = 0; i < request->field_count; i++) {
        if (field_by_id(request->fields[i]) == NULL && request->fields[i] != FIELD_PROCESSES)
            return false;
    }
    return true;
}

static void refuse(enum reply_kind reply_kind, const struct request *request, int error)
{
    struct reason why;

    limits_explain_start(&why, "a worker's thread", error);
    send_outcome(reply_kind, request, &why);
}

static void hand_to_lane(const struct request *request)
{
    int error = pool_post(request, &traces[request->lane]);

    if (error != 0)
        refuse(REPLY_DONE, request, error);
}

/* Waits for one, and takes all that have arrived. False once the engine has hung up. */
static bool take_requests(void)
{
    for (int flags = 0;; flags = MSG_DONTWAIT) {
        struct request request;
        ssize_t size = recv(WORKER_SOCKET_FD, &request, sizeof(request), flags);
        if (size != (ssize_t)sizeof(request))
            return size < 0 && (errno == EAGAIN || errno == EINTR);
        request.catalog_name[sizeof(request.catalog_name) - 1] = '\0';
        if (request.kind == REQUEST_DEFINE &&
            catalog_field_adopt(request.fields[0], request.catalog_name))
            continue;
        if (request.kind == REQUEST_PING)
            send_outcome(REPLY_ALIVE, &request, &(struct reason){.status = STATUS_OK});
        else if (is_valid(&request))
            hand_to_lane(&request);
        else
            return false;
    }
}

/* Only a call from before the closing counts as stuck: a slow Stop is worth all the time. */
static bool is_settled(unsigned lane, int64_t stuck_before_ns)
{
    return pool_lane_is_idle(lane) ||
           (traces[lane].inside && traces[lane].started_ns < stuck_before_ns);
}

/* At one moment, since a call that seemed stuck can return while we wait for another. */
static bool are_all_settled(int64_t stuck_before_ns)
{
    for (unsigned lane = 0; lane < LANE_COUNT; lane++) {
        if (!is_settled(lane, stuck_before_ns))
            return false;
    }
    return true;
}

/* A process that ends while it samples can take the GPU down with it. */
static void close_sessions(void)
{
    int64_t began_ns = clock_now_ns();

    pool_close_lanes();
    while (!are_all_settled(min_i64(began_ns, clock_now_ns() - STUCK_AFTER_NS)) &&
           clock_now_ns() < began_ns + CLOSING_TIME_NS)
        clock_sleep_ns(2 * MS);
}

static void receive_or_leave(void)
{
    if (take_requests())
        return;
    traces[START_TRACE].leaving = true;
    if (kind == WORKER_PM)
        close_sessions();
    /* The libraries' exit handlers would wait for threads that may be stuck. */
    _exit(0);
}

int worker_main(int count, char **arguments)
{
    traces = mmap(NULL, TRACE_COUNT * sizeof(*traces), PROT_READ | PROT_WRITE, MAP_SHARED,
                  WORKER_TRACES_FD, 0);
    if (count < 2 || traces == MAP_FAILED) {
        fputs("warpgauge: a worker can only be started by the engine\n", stderr);
        return 1;
    }
    kind = strcmp(arguments[1], worker_kind_name(WORKER_PM)) == 0 ? WORKER_PM : WORKER_NVML;
    /* One arena instead of one a thread, and buffers that go back to the system when freed. */
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, (int)MIB);
    /* A lane that wakes then waits its turn, and preempts neither the engine nor the node's work.
     */
    if (sched_getscheduler(0) == SCHED_OTHER)
        sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    prctl(PR_SET_NAME, kind == WORKER_PM ? "wg-pm" : "wg-nvml");
    handle_signals();
    /* CUPTI does not promise that a session may move between threads. */
    int error = kind == WORKER_NVML ? pool_share(receive_or_leave) : 0;
    bool is_shared = kind == WORKER_NVML && error == 0;
    if (error == 0)
        error = start_libraries_aside();
    if (error != 0)
        refuse(REPLY_STARTED, &(struct request){0}, error);
    for (;;) {
        if (is_shared)
            pool_watch();
        else
            receive_or_leave();
    }
}
