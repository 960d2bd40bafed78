#include "rpc/server/stream.h"

#include "base/clock.h"
#include "rpc/server/subscription.h"

struct stream {
    int64_t due_ns;
    bool is_of_status;
};

static bool finish_push(struct call *call, bool late)
{
    struct subscription *subscription = call->session->subscription;
    const struct stream *stream = call->session->stream;
    struct rpc_reply *reply = &call->reply;

    if (!late && !subscription_round_is_over(subscription))
        return false;
    subscription_end_round(subscription);
    reply->push = true;
    if (stream->is_of_status)
        reply->status = subscription_status(subscription, &reply->arena);
    else
        reply->readings = subscription_readings(subscription, &reply->arena);
    return true;
}

void stream_start_push(struct call *call)
{
    struct session *session = call->session;
    int64_t interval_ns = subscription_interval_ns(session->subscription);

    /* A late round is not made up for by a short one. */
    session->stream->due_ns =
        max_i64(session->stream->due_ns + interval_ns, clock_now_ns() + interval_ns * 3 / 4);
    subscription_start_round(session->subscription);
    call->finish = finish_push;
}

void command_stream(struct call *call)
{
    struct session *session = call->session;

    if (session->subscription == NULL) {
        buffer_add(&call->error, "a stream needs a watch");
        return;
    }
    session->stream = xcalloc(1, sizeof(struct stream));
    *session->stream = (struct stream){clock_now_ns(), call->request.stream.status};
    stream_start_push(call);
}

int64_t stream_due_ns(const struct stream *stream)
{
    return stream->due_ns;
}

void stream_end(struct session *session)
{
    free(session->stream);
    session->stream = NULL;
}
