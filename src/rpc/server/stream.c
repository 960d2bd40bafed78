#include "rpc/server/stream.h"

#include "base/clock.h"
#include "rpc/server/subscription.h"

#include <stdlib.h>
#include <string.h>

struct stream {
    int64_t due_ns;
    size_t count; /* with none, the status document is pushed */
    struct entity_ref entities[];
};

static bool finish_push(struct call *call, bool late)
{
    const struct subscription *subscription = call->session->subscription;
    const struct stream *stream = call->session->stream;
    struct rpc_reply *reply = &call->reply;

    if (!late && !subscription_round_is_over(subscription))
        return false;
    reply->push = true;
    if (stream->count == 0)
        reply->status = subscription_status(subscription, &reply->arena);
    else
        reply->readings =
            subscription_readings(subscription, stream->entities, stream->count, &reply->arena);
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
    const entity_refs *entities = &call->request.stream.entities;
    const struct subscription *subscription = call->session->subscription;

    if (subscription == NULL) {
        buffer_add(&call->error, "a stream needs a watch");
        return;
    }
    if (entities->count * subscription_field_count(subscription) > RPC_MAX_READINGS) {
        refusal_set(&call->refusal, CODE_LIMIT,
                    "a stream may have %d readings a round, counting each field of each entity",
                    RPC_MAX_READINGS);
        return;
    }
    struct stream *stream =
        xcalloc(1, sizeof(*stream) + entities->count * sizeof(struct entity_ref));
    stream->due_ns = clock_now_ns();
    FOR_EACH(entity, *entities)
        stream->entities[stream->count++] = *entity;
    call->session->stream = stream;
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
