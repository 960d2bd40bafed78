#include "worker/lane_session.h"

#include "sources/nvidia/common/source.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

static const struct source_methods *source_of(const struct request *request)
{
    static const struct source_methods *const sources[SOURCE_COUNT] = {
        [SOURCE_NVML] = &nvml_source,
        [SOURCE_GPM] = &gpm_source,
        [SOURCE_PM] = &pm_source,
        [SOURCE_EVENTS] = &events_source,
    };

    return sources[request->lane % SOURCE_COUNT];
}

void send_reply(const struct reply *reply)
{
    /* If the engine is gone, the thread that receives requests sees it too. */
    send(WORKER_SOCKET_FD, reply, reply_size(reply), MSG_NOSIGNAL);
}

static void close_session(struct lane_session *session, const struct request *request)
{
    if (session->state != NULL)
        source_of(request)->close(session->state);
    session->state = NULL;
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

static void collect(struct lane_session *session, const struct request *request,
                    struct reply *reply)
{
    struct measurement *measurements = xcalloc(request->field_count, sizeof(*measurements));

    for (size_t i = 0; i < request->field_count; i++)
        measurements[i].field_id = request->fields[i];
    if (source_of(request)->collect(session->state, request, measurements, reply) == STATUS_OK) {
        reply->why = (struct reason){.status = STATUS_OK};
        attach(reply, measurements, drop_unread(measurements, request->field_count, reply));
    } else {
        close_session(session, request);
    }
    free(measurements);
}

void lane_session_serve(struct lane_session *session, const struct request *request)
{
    struct reply reply;

    call_trace_into(session->trace);
    memset(&reply, 0, offsetof(struct reply, measurements));
    reply.lane = request->lane;
    reply.serial = request->serial;
    if (request->kind != REQUEST_COLLECT) {
        close_session(session, request);
        if (request->kind == REQUEST_OPEN)
            session->state = source_of(request)->open(request, &reply);
        if (request->kind == REQUEST_CLOSE || session->state != NULL)
            reply.why = (struct reason){.status = STATUS_OK};
    } else if (session->state != NULL) {
        collect(session, request, &reply);
    } else {
        reason_set(&reply.why, STATUS_ERROR, "the session is not open");
    }
    call_trace_into(NULL);
    reply.kind = REPLY_DONE;
    send_reply(&reply);
}
