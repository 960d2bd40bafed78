#include "worker/lane_thread.h"

#include "base/resource_limits.h"
#include "sources/nvidia/common/source.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

struct lane_thread {
    const struct source_methods *source;
    struct call_trace *trace;
    void *state;

    pthread_mutex_t lock;
    pthread_cond_t posted;
    struct request next;
    bool has_next, working;
};

void send_reply(const struct reply *reply)
{
    /* If the engine is gone, the main thread sees it too. */
    send(WORKER_SOCKET_FD, reply, reply_size(reply), MSG_NOSIGNAL);
}

static void close_session(struct lane_thread *thread)
{
    if (thread->state != NULL)
        thread->source->close(thread->state);
    thread->state = NULL;
}

/* Sends all but the last part, which stays in the reply. */
static void attach(struct reply *reply, const struct measurement *measurements, size_t count)
{
    for (;;) {
        reply->count = (unsigned)min_i64((int64_t)count, REPLY_MAX_MEASUREMENTS);
        memcpy(reply->measurements, measurements, reply->count * sizeof(*measurements));
        measurements += reply->count;
        count -= reply->count;
        if (count == 0)
            return;
        reply->kind = REPLY_PART;
        send_reply(reply);
    }
}

/* Returns how many are left. */
static size_t drop_unread(struct measurement *measurements, size_t count, struct reply *reply)
{
    size_t kept = 0;

    for (size_t i = 0; i < count; i++) {
        reply->cut_short |= measurements[i].attempt == ATTEMPT_PUT_OFF;
        if (measurements[i].attempt == ATTEMPT_GIVEN_UP)
            reply->given_up = measurements[i].field_id;
        else if (measurements[i].attempt == ATTEMPT_MADE && kept++ < i)
            measurements[kept - 1] = measurements[i];
    }
    return kept;
}

static void collect(struct lane_thread *thread, const struct request *request, struct reply *reply)
{
    struct measurement *measurements = xcalloc(request->field_count, sizeof(*measurements));

    for (size_t i = 0; i < request->field_count; i++)
        measurements[i].field_id = request->fields[i];
    if (thread->source->collect(thread->state, request, measurements, reply) == STATUS_OK) {
        reply->why = (struct reason){.status = STATUS_OK};
        attach(reply, measurements, drop_unread(measurements, request->field_count, reply));
    } else {
        close_session(thread);
    }
    free(measurements);
}

static void serve(struct lane_thread *thread, const struct request *request)
{
    struct reply reply;

    memset(&reply, 0, offsetof(struct reply, measurements));
    reply.lane = request->lane;
    reply.serial = request->serial;
    if (request->kind != REQUEST_COLLECT) {
        close_session(thread);
        if (request->kind == REQUEST_OPEN)
            thread->state = thread->source->open(request, &reply);
        if (request->kind == REQUEST_CLOSE || thread->state != NULL)
            reply.why = (struct reason){.status = STATUS_OK};
    } else if (thread->state != NULL) {
        collect(thread, request, &reply);
    } else {
        reason_set(&reply.why, STATUS_ERROR, "the session is not open");
    }
    reply.kind = REPLY_DONE;
    send_reply(&reply);
}

static void *run(void *argument)
{
    struct lane_thread *thread = argument;

    call_trace_into(thread->trace);
    for (;;) {
        pthread_mutex_lock(&thread->lock);
        thread->working = false;
        while (!thread->has_next)
            pthread_cond_wait(&thread->posted, &thread->lock);
        struct request request = thread->next;
        thread->has_next = false;
        thread->working = true;
        pthread_mutex_unlock(&thread->lock);
        serve(thread, &request);
    }
    return NULL;
}

struct lane_thread *lane_thread_start(enum source source, struct call_trace *trace,
                                      struct reason *why)
{
    static const struct source_methods *const sources[SOURCE_COUNT] = {
        [SOURCE_NVML] = &nvml_source,
        [SOURCE_GPM] = &gpm_source,
        [SOURCE_PM] = &pm_source,
        [SOURCE_EVENTS] = &events_source,
    };
    struct lane_thread *thread = xcalloc(1, sizeof(*thread));
    pthread_t id;

    thread->source = sources[source];
    thread->trace = trace;
    pthread_mutex_init(&thread->lock, NULL);
    pthread_cond_init(&thread->posted, NULL);
    int error = pthread_create(&id, NULL, run, thread);
    if (error == 0)
        return thread;
    limits_explain_start(why, "a worker's thread", error);
    free(thread);
    return NULL;
}

void lane_thread_post(struct lane_thread *thread, const struct request *request)
{
    pthread_mutex_lock(&thread->lock);
    thread->next = *request;
    thread->has_next = true;
    pthread_mutex_unlock(&thread->lock);
    pthread_cond_signal(&thread->posted);
}

void lane_thread_close(struct lane_thread *thread)
{
    lane_thread_post(thread, &(struct request){.kind = REQUEST_CLOSE});
}

bool lane_thread_is_idle(struct lane_thread *thread)
{
    pthread_mutex_lock(&thread->lock);
    bool idle = !thread->has_next && !thread->working;
    pthread_mutex_unlock(&thread->lock);
    return idle;
}
