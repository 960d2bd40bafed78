/* Requests and replies over a connection. */
#include "base/tcp.h"
#include "codec/protocol.h"
#include "rpc/client/client.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

enum {
    READ_BYTES = 16384,
    MAX_REPLY_MIB = 64,
    MAX_REPLY_VALUES = 2000000,
};

/* An engine that has hung up may have said why, so the reading side reports any failure. */
static void flush(struct client *client)
{
    size_t left = client->output.length - client->sent;

    if (left == 0)
        return;
    ssize_t sent =
        send(client->fd, client->output.data + client->sent, left, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0 ? errno == EAGAIN || errno == EINTR : (size_t)sent < left) {
        client->sent += sent > 0 ? (size_t)sent : 0;
        return;
    }
    buffer_free(&client->output);
    client->sent = 0;
}

void client_send(struct client *client, const struct rpc_request *request)
{
    client->asked = request->command;
    client->refused = false;
    client->code = CODE_NONE;
    rpc_write_request(request, &client->output);
    flush(client);
}

/* Looks at what has come since the last look. *length is 0 until a line is whole. */
static bool find_line(struct client *client, size_t *length)
{
    size_t fresh = client->input.length - client->searched;

    *length = 0;
    if (fresh == 0)
        return true;
    const char *start = client->input.data + client->searched, *end = memchr(start, '\n', fresh);
    if (end != NULL)
        fresh = (size_t)(end - start) + 1;
    client->searched += fresh;
    *length = end != NULL ? client->searched : 0;
    if (client->searched > MAX_REPLY_MIB * MIB)
        client_fail(client, "the reply is over %d MiB", MAX_REPLY_MIB);
    else if (json_counter_add(&client->values, start, fresh) > MAX_REPLY_VALUES)
        client_fail(client, "the reply holds more than %d values", MAX_REPLY_VALUES);
    else
        return true;
    return false;
}

static enum client_step read_line(struct client *client, size_t *length)
{
    char bytes[READ_BYTES];

    while (find_line(client, length)) {
        if (*length > 0)
            return CLIENT_REPLIED;
        ssize_t got = recv(client->fd, bytes, sizeof(bytes), MSG_DONTWAIT);
        if (got < 0 && (errno == EAGAIN || errno == EINTR))
            return CLIENT_WAITING;
        if (got <= 0) {
            client_fail(client, "the engine closed the connection");
            client->hung_up = true;
            break;
        }
        buffer_append(&client->input, bytes, (size_t)got);
    }
    return CLIENT_BROKEN;
}

/* The memory of a large reply is not kept. */
static void drop_line(struct client *client, size_t length)
{
    struct buffer rest = {0};

    if (length < client->input.length)
        buffer_append(&rest, client->input.data + length, client->input.length - length);
    buffer_free(&client->input);
    client->input = rest;
    client->searched = 0;
    client->values = (struct json_counter){0};
}

static enum client_step take_line(struct client *client, size_t length, struct rpc_reply *reply)
{
    struct buffer error = {0};
    enum rpc_line line = rpc_read_reply(client->asked, client->input.data, length, reply, &error);

    drop_line(client, length);
    if (line == RPC_LINE_REPLY && reply->ok)
        return CLIENT_REPLIED;
    client->refused = line == RPC_LINE_REPLY;
    if (client->refused) {
        client->code = reply->code;
        client_fail(client, "%s",
                    reply->error[0] != '\0' ? reply->error : "the engine refused the request");
    } else if (line == RPC_LINE_UNFIT) {
        client_fail(client, "%s", error.data);
    }
    buffer_free(&error);
    rpc_reply_free(reply);
    return client->refused          ? CLIENT_REFUSED
           : line == RPC_LINE_UNFIT ? CLIENT_BROKEN
                                    : CLIENT_WAITING;
}

/* A late reply must not be taken for the next request's. */
static void give_up(struct client *client)
{
    client->refused = false;
    drop_line(client, client->input.length);
    shutdown(client->fd, SHUT_RDWR);
}

enum client_step client_receive(struct client *client, struct rpc_reply *reply)
{
    enum client_step step;
    size_t length;

    *reply = (struct rpc_reply){0};
    flush(client);
    while ((step = read_line(client, &length)) == CLIENT_REPLIED &&
           (step = take_line(client, length, reply)) == CLIENT_WAITING)
        continue;
    if (step == CLIENT_BROKEN)
        give_up(client);
    return step;
}

short client_events(const struct client *client)
{
    return client->output.length > 0 ? POLLIN | POLLOUT : POLLIN;
}

bool client_wait(const struct client *client, int64_t deadline_ns)
{
    return wait_for_descriptor(client->fd, client_events(client), deadline_ns);
}

bool client_await(struct client *client, struct rpc_reply *reply, int64_t timeout_ns)
{
    int64_t deadline_ns = clock_now_ns() + timeout_ns;
    struct rpc_reply unwanted = {0};
    enum client_step step;

    while ((step = client_receive(client, reply != NULL ? reply : &unwanted)) == CLIENT_WAITING) {
        if (!client_wait(client, deadline_ns)) {
            client_fail(client, "the engine did not answer in time");
            give_up(client);
            break;
        }
    }
    rpc_reply_free(&unwanted);
    return step == CLIENT_REPLIED;
}

bool client_call(struct client *client, const struct rpc_request *request, struct rpc_reply *reply,
                 int64_t timeout_ns)
{
    client_send(client, request);
    return client_await(client, reply, timeout_ns);
}

#define LEAVING_NS (5 * SECOND)

enum client_outcome client_connect_lasting(struct client *client, const char *path)
{
    int64_t deadline_ns = clock_now_ns() + LEAVING_NS;
    enum client_outcome outcome;

    while ((outcome = client_connect(client, path)) == CLIENT_CONNECTED) {
        client_call(client, &(struct rpc_request){.command = RPC_LIST_FAULTS}, NULL,
                    deadline_ns - clock_now_ns());
        if (!client->hung_up || clock_now_ns() >= deadline_ns)
            break;
        client_close(client);
        clock_sleep_ns(5 * MS);
    }
    return outcome;
}
