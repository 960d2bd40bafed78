#include "rpc/client/async/channel.h"

#include "rpc/client/async/dial.h"

#include <errno.h>
#include <event2/event.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct channel {
    struct event_base *loop;
    channel_handler *handler;
    void *context;
    struct client client;
    struct event *readable, *writable; /* NULL while it is closed */
    struct event *dial;                /* NULL unless it is connecting to another host */
    void (*on_dial_end)(void *context, enum client_outcome outcome);
};

void channel_close(struct channel *channel)
{
    if (channel->dial != NULL) {
        int fd = event_get_fd(channel->dial);
        event_free(channel->dial);
        channel->dial = NULL;
        close(fd);
    }
    if (channel->readable == NULL)
        return;
    event_free(channel->readable);
    event_free(channel->writable);
    channel->readable = channel->writable = NULL;
    client_close(&channel->client);
}

static void await_room(struct channel *channel)
{
    if (channel->writable != NULL && (client_events(&channel->client) & POLLOUT))
        event_add(channel->writable, NULL);
}

static void on_ready(evutil_socket_t fd, short events, void *context)
{
    struct channel *channel = context;
    struct rpc_reply reply;
    enum client_step step;

    (void)fd;
    (void)events;
    while (channel->readable != NULL &&
           (step = client_receive(&channel->client, &reply)) != CLIENT_WAITING) {
        if (step == CLIENT_BROKEN)
            channel_close(channel);
        channel->handler(channel->context, step == CLIENT_REPLIED ? &reply : NULL);
        rpc_reply_free(&reply);
    }
    await_room(channel);
}

static enum client_outcome listen_if_connected(struct channel *channel, enum client_outcome outcome)
{
    int fd = channel->client.fd;

    if (outcome == CLIENT_CONNECTED) {
        channel->readable = event_new(channel->loop, fd, EV_READ | EV_PERSIST, on_ready, channel);
        channel->writable = event_new(channel->loop, fd, EV_WRITE, on_ready, channel);
        event_add(channel->readable, NULL);
    }
    return outcome;
}

enum client_outcome channel_open(struct channel *channel, const char *path)
{
    channel_close(channel);
    return listen_if_connected(channel, client_connect_at_once(&channel->client, path));
}

static void on_dialled(evutil_socket_t fd, short events, void *context)
{
    struct channel *channel = context;

    (void)events;
    event_free(channel->dial);
    channel->dial = NULL;
    channel->on_dial_end(channel->context,
                         listen_if_connected(channel, dial_finish(fd, &channel->client)));
}

void channel_dial(struct channel *channel, const char *address,
                  void (*on_end)(void *context, enum client_outcome outcome))
{
    channel_close(channel);

    int fd = dial_start(address);
    if (fd < 0) {
        client_fail(&channel->client, "cannot connect to %s: %s", address, strerror(errno));
        on_end(channel->context, CLIENT_NO_ENGINE);
        return;
    }
    channel->on_dial_end = on_end;
    channel->dial = event_new(channel->loop, fd, EV_READ, on_dialled, channel);
    event_add(channel->dial, NULL);
}

void channel_send(struct channel *channel, const struct rpc_request *request)
{
    client_send(&channel->client, request);
    await_room(channel);
}

bool channel_wait(struct channel *channel, int64_t deadline_ns)
{
    if (!client_wait(&channel->client, deadline_ns))
        return false;
    on_ready(channel->client.fd, EV_READ, channel);
    return true;
}

const struct client *channel_client(const struct channel *channel)
{
    return &channel->client;
}

struct channel *channel_new(struct event_base *loop, channel_handler *handler, void *context)
{
    struct channel *channel = xcalloc(1, sizeof(*channel));

    *channel =
        (struct channel){.loop = loop, .handler = handler, .context = context, .client.fd = -1};
    return channel;
}

void channel_free(struct channel *channel)
{
    if (channel != NULL)
        channel_close(channel);
    free(channel);
}
