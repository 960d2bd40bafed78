#include "rpc/client/remote.h"

#include "base/tcp.h"
#include "compat/wire/protocol/layouts.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#define CONNECT_TIMEOUT_NS (5 * SECOND)

struct switch_message {
    struct wire_frame frame;
    struct wire_header header;
};

/* Returns how much came. It reads no more, since the control protocol follows. */
static size_t receive(int fd, struct switch_message *reply, int64_t deadline_ns)
{
    size_t size = 0;

    while (size < sizeof(*reply) && reply->frame.status == 0 &&
           wait_for_descriptor(fd, POLLIN, deadline_ns)) {
        ssize_t got = recv(fd, (char *)reply + size, sizeof(*reply) - size, 0);
        if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
            break;
        size += got > 0 ? (size_t)got : 0;
    }
    return size;
}

static enum client_outcome ask_to_switch(struct client *client, const char *address)
{
    const struct switch_message request = {{WIRE_MAGIC, 1, sizeof(request.header), WIRE_COMMAND, 0},
                                           wire_header_of(WIRE_SWITCH)};
    struct switch_message reply = {0};

    send(client->fd, &request, sizeof(request), MSG_NOSIGNAL);
    size_t size = receive(client->fd, &reply, clock_now_ns() + CLIENT_TIMEOUT_NS);
    if (size == sizeof(reply) && reply.frame.magic == WIRE_MAGIC && reply.frame.status == 0)
        return CLIENT_CONNECTED;
    if (size == 0)
        client_fail(client, "%s takes the connection, but does not answer", address);
    else if (reply.frame.magic != WIRE_MAGIC)
        client_fail(client, "what listens at %s does not speak DCGM's protocol", address);
    else
        client_fail(client,
                    "the engine at %s is NVIDIA's, not warpgauge's, so it needs NVIDIA's client",
                    address);
    client_close(client);
    return size == 0 ? CLIENT_NO_ENGINE : CLIENT_FAILED;
}

enum client_outcome client_dial(struct client *client, const char *address)
{
    const char *problem = NULL;
    size_t scheme = strncasecmp(address, "tcp://", strlen("tcp://")) == 0 ? strlen("tcp://") : 0;
    struct tcp_address place;

    *client = (struct client){.fd = -1};
    if (!tcp_address_parse(address + scheme, DCGM_HE_PORT_NUMBER, &place)) {
        client_fail(client, "\"%.300s\" is not HOST, HOST:PORT, [IPV6]:PORT or unix://PATH",
                    address);
        return CLIENT_FAILED;
    }
    client->fd = tcp_connect(&place, clock_now_ns() + CONNECT_TIMEOUT_NS, &problem);
    if (client->fd >= 0)
        return CLIENT_CONNECTED;
    client_fail(client, "no engine answers at %s: %s", address, problem);
    return CLIENT_NO_ENGINE;
}

enum client_outcome client_connect_remote(struct client *client, const char *address)
{
    enum client_outcome outcome = client_dial(client, address);

    return outcome == CLIENT_CONNECTED ? ask_to_switch(client, address) : outcome;
}
