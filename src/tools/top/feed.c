#include "tools/top/feed.h"

#include "outputs/status/card_names.h"
#include "tools/doctor/engine_status.h"
#include "tools/top/measures.h"

#define PATIENCE_NS (2 * SECOND)
#define ROUND_PATIENCE_NS (4 * SECOND) /* the engine waits up to 3 s for a slow GPU */
#define RETRY_NS (SECOND / 2)

/* A private engine has still to start, and there is no other to try. */
static int64_t timeout_ns(const struct top_feed *feed)
{
    return feed->link.is_private ? CLIENT_TIMEOUT_NS : PATIENCE_NS;
}

static void ask(struct top_feed *feed, const struct rpc_request *request)
{
    client_send(&feed->link.client, request);
    feed->phase = FEED_ASKING;
    feed->due_ns = clock_now_ns() + PATIENCE_NS;
}

static void ask_for_watch(struct top_feed *feed)
{
    struct entity_ref shown[] = {{ENTITY_GPU, ENTITY_EVERY}, {ENTITY_GPU_INSTANCE, ENTITY_EVERY}};
    struct arena arena = {0};

    ask(feed, &(struct rpc_request){.command = RPC_WATCH,
                                    .watch = {.fields = measure_field_ids(&arena),
                                              .interval_ms = feed->interval_ns / MS,
                                              .processes = true,
                                              .entities = {shown, ARRAY_LEN(shown), 0}}});
    arena_free(&arena);
}

bool feed_watch(struct top_feed *feed)
{
    struct rpc_reply reply;

    ask_for_watch(feed);
    if (!client_await(&feed->link.client, &reply, timeout_ns(feed)))
        return link_report_failure(&feed->link);
    feed->interval_ns = reply.interval_ms * MS;
    rpc_reply_free(&reply);
    return true;
}

bool feed_await_status(struct top_feed *feed, int64_t longest_ns)
{
    rpc_reply_free(&feed->latest);
    feed->is_current = engine_status_await(&feed->link.client, feed->gpus, &feed->latest,
                                           timeout_ns(feed), longest_ns);
    return feed->is_current || link_report_failure(&feed->link);
}

void feed_start_stream(struct top_feed *feed)
{
    client_send(&feed->link.client,
                &(struct rpc_request){.command = RPC_STREAM, .stream.status = true});
    feed->phase = FEED_STREAMING;
    feed->looked_ns = clock_now_ns();
    feed->due_ns = feed->looked_ns + ROUND_PATIENCE_NS;
}

/* The GPUs keep their rows. */
static void forget_readings(struct top_feed *feed, const char *error)
{
    struct doc_status *status = feed->latest.status;

    TEXT_COPY(feed->error, error);
    feed->is_current = false;
    status->driver = (struct doc_driver){.version = ""};
    FOR_EACH(gpu, status->gpus) {
        gpu->fields.count = gpu->findings.count = 0;
        gpu->processes = NULL;
        gpu->card.health = (struct doc_verdict){0};
        FOR_EACH(instance, gpu->instances) {
            instance->fields.count = instance->findings.count = 0;
            instance->health = (struct doc_verdict){0};
        }
    }
}

/* Takes over the reply. */
static void take_round(struct top_feed *feed, const struct rpc_reply *reply)
{
    struct doc_status *status = reply->status;
    size_t kept = 0;

    FOR_EACH(gpu, status->gpus) {
        if (card_is_among(&gpu->card, &feed->gpus))
            status->gpus.items[kept++] = *gpu;
    }
    TEXT_COPY(feed->error,
              kept == 0 && status->gpus.count > 0 ? "the engine has no GPU that --gpu names" : "");
    status->gpus.count = kept;
    rpc_reply_free(&feed->latest);
    feed->latest = *reply;
    feed->is_current = true;
    feed->due_ns = clock_now_ns() + feed->interval_ns + ROUND_PATIENCE_NS;
}

static void give_up(struct top_feed *feed)
{
    forget_readings(feed, feed->link.client.error);
    feed->phase = FEED_CLOSED;
    feed->due_ns = clock_now_ns() + RETRY_NS;
}

static void reconnect(struct top_feed *feed)
{
    client_close(&feed->link.client);
    if (client_connect_at_once(&feed->link.client, feed->socket) == CLIENT_CONNECTED)
        ask_for_watch(feed);
    else
        give_up(feed);
}

/* After a suspension, even the last round in the socket is old. Any request skips them all. */
static void skip_backlog(struct top_feed *feed)
{
    int64_t now_ns = clock_now_ns();

    if (feed->phase == FEED_STREAMING && now_ns - feed->looked_ns > 2 * FEED_UPDATE_NS) {
        forget_readings(feed, "");
        ask(feed, &(struct rpc_request){.command = RPC_STATUS});
    }
    feed->looked_ns = now_ns;
}

static bool receive(struct top_feed *feed)
{
    struct rpc_reply reply;
    enum client_step step;
    bool has_round = false;

    while ((step = client_receive(&feed->link.client, &reply)) == CLIENT_REPLIED) {
        skip_backlog(feed);
        if (feed->phase == FEED_STREAMING && reply.status != NULL) {
            take_round(feed, &reply);
            has_round = true;
            continue;
        }
        if (reply.interval_ms > 0)
            feed->interval_ns = reply.interval_ms * MS;
        if (!reply.push)
            feed_start_stream(feed);
        rpc_reply_free(&reply);
    }
    /* A silent engine keeps its connection, so that the rounds go on when it does. */
    if (step != CLIENT_WAITING)
        give_up(feed);
    else if (clock_now_ns() >= feed->due_ns)
        forget_readings(feed, "the engine did not answer in time");
    return has_round;
}

bool feed_update(struct top_feed *feed)
{
    skip_backlog(feed);
    if (feed->phase == FEED_CLOSED && !feed->link.is_private && clock_now_ns() >= feed->due_ns)
        reconnect(feed);
    return feed->phase != FEED_CLOSED && receive(feed);
}

struct pollfd feed_pollfd(const struct top_feed *feed)
{
    const struct client *client = &feed->link.client;

    return (struct pollfd){.fd = feed->phase != FEED_CLOSED ? client->fd : -1,
                           .events = client_events(client)};
}
