#include "rpc/client/async/channel.h"

#include "base/buffer.h"
#include "rpc/client/reply.h"

#include <errno.h>
#include <event2/event.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum {
    READ_BYTES = 65536
};

struct channel {
    struct event_base *loop;
    channel_handler *handler;
    void *context;
    struct client client;
    struct event *readable, *writable; /* NULL while it is closed */
    struct buffer output, line;
    size_t sent; /* of the output */
    struct reply_size size;
};

void channel_close(struct channel *channel)
{
    if (channel->readable == NULL)
        return;
    event_free(channel->readable);
    event_free(channel->writable);
    channel->readable = channel->writable = NULL;
    client_close(&channel->client);
    buffer_free(&channel->output);
    buffer_free(&channel->line);
    channel->sent = 0;
    channel->size = (struct reply_size){0};
}

static void end_in_failure(struct channel *channel)
{
    channel->client.refused = false;
    channel_close(channel);
    channel->handler(channel->context, NULL);
}

static void deliver_line(struct channel *channel)
{
    json_t *parsed = json_loadb(channel->line.data, channel->line.length, 0, NULL);

    buffer_free(&channel->line);
    channel->size = (struct reply_size){0};
    json_t *reply = reply_accept(&channel->client, parsed);
    if (reply != NULL || channel->client.refused)
        channel->handler(channel->context, reply);
    else
        end_in_failure(channel);
    json_decref(reply);
}

static void on_readable(evutil_socket_t fd, short events, void *context)
{
    struct channel *channel = context;
    char bytes[READ_BYTES];
    ssize_t got = recv(fd, bytes, sizeof(bytes), MSG_DONTWAIT);

    (void)events;
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (got <= 0) {
        reply_note_hang_up(&channel->client);
        end_in_failure(channel);
        return;
    }
    for (size_t at = 0, length; at < (size_t)got && channel->readable != NULL; at += length) {
        const char *end = memchr(bytes + at, '\n', (size_t)got - at);
        length = (end != NULL ? (size_t)(end - bytes) + 1 : (size_t)got) - at;
        if (!reply_fits(&channel->client, &channel->size, bytes + at, length)) {
            end_in_failure(channel);
            return;
        }
        buffer_append(&channel->line, bytes + at, length);
        if (end != NULL)
            deliver_line(channel);
    }
}

/* An engine that has hung up may have said why, so the reading side reports any failure. */
static void on_writable(evutil_socket_t fd, short events, void *context)
{
    struct channel *channel = context;
    size_t left = channel->output.length - channel->sent;
    ssize_t sent =
        send(fd, channel->output.data + channel->sent, left, MSG_DONTWAIT | MSG_NOSIGNAL);

    (void)events;
    if (sent < 0 ? errno == EAGAIN || errno == EINTR : (size_t)sent < left) {
        channel->sent += sent > 0 ? (size_t)sent : 0;
        event_add(channel->writable, NULL);
        return;
    }
    event_del(channel->writable);
    buffer_free(&channel->output);
    channel->sent = 0;
}

enum client_outcome channel_open(struct channel *channel, const char *path)
{
    channel_close(channel);

    enum client_outcome outcome = client_connect_at_once(&channel->client, path);
    int fd = channel->client.fd;
    if (outcome == CLIENT_CONNECTED) {
        channel->readable =
            event_new(channel->loop, fd, EV_READ | EV_PERSIST, on_readable, channel);
        channel->writable = event_new(channel->loop, fd, EV_WRITE, on_writable, channel);
        event_add(channel->readable, NULL);
    }
    return outcome;
}

static int append_output(const char *text, size_t length, void *output)
{
    buffer_append(output, text, length);
    return 0;
}

/* A request that could not be built goes as an empty line, which the engine refuses. */
void channel_send(struct channel *channel, json_t *request)
{
    json_dump_callback(request, append_output, &channel->output, JSON_COMPACT);
    json_decref(request);
    buffer_add(&channel->output, "\n");
    on_writable(channel->client.fd, EV_WRITE, channel);
}

bool channel_wait(struct channel *channel, int64_t deadline_ns)
{
    int64_t left_ns = deadline_ns - clock_now_ns();
    struct pollfd wanted = {.fd = channel->client.fd,
                            .events = channel->output.length > 0 ? POLLIN | POLLOUT : POLLIN};

    if (left_ns <= 0)
        return false;
    if (poll(&wanted, 1, (int)(min_i64(left_ns, SECOND) / MS + 1)) <= 0)
        return true;
    if (wanted.revents & POLLOUT)
        on_writable(wanted.fd, EV_WRITE, channel);
    on_readable(wanted.fd, EV_READ, channel);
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
