/* Accepting clients, a few for each turn of the loop, and telling who they are. */
#include "compat/wire/internal.h"

#include "base/clock.h"

#include <arpa/inet.h>
#include <errno.h>
#include <event2/event.h>
#include <netinet/tcp.h>
#include <unistd.h>

#define OUT_OF_FILES_PAUSE_NS (100 * MS)

enum {
    ACCEPTS_PER_TURN = 16,
    KEEPALIVE_SECONDS = 60,
};

struct wire_listener {
    struct wire_server *server;
    struct event *readable, *pause;
};

/*
 * Records name their owner by a uid. These numbers lie in the upper half of that range, which
 * systems leave unused.
 */
static int64_t owner_of(const struct in6_addr *address)
{
    uint32_t hash = 0;

    if (IN6_IS_ADDR_V4MAPPED(address))
        return FIRST_REMOTE_OWNER + ntohl(address->s6_addr32[3]) % (1 << 30);
    for (size_t i = 0; i < sizeof(address->s6_addr); i++)
        hash = (uint32_t)(((uint64_t)hash * 257 + address->s6_addr[i]) % 536870909);
    return FIRST_REMOTE_OWNER + (1 << 30) + hash;
}

static struct wire_peer peer_at(const struct wire_server *server, struct in6_addr address)
{
    struct wire_peer peer = {WIRE_FROM_NETWORK, .asker = owner_of(&address)};

    if (trust_includes(&server->trust, &address))
        peer.asker = OPERATORS;
    if (IN6_IS_ADDR_V4MAPPED(&address))
        inet_ntop(AF_INET, &address.s6_addr32[3], peer.name, sizeof(peer.name));
    else
        inet_ntop(AF_INET6, &address, peer.name, sizeof(peer.name));
    return peer;
}

/* A client may be silent for hours, so only the kernel can tell that its machine has gone. */
static void tune_tcp(int fd)
{
    const int on = 1, seconds = KEEPALIVE_SECONDS;

    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof(seconds));
}

/* False if there is no client to be had for now. */
static bool accept_one(struct wire_listener *listener, int listening)
{
    struct wire_server *server = listener->server;
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } from = {0};
    struct wire_peer peer;
    int fd =
        accept4(listening, &from.any, &(socklen_t){sizeof(from)}, SOCK_NONBLOCK | SOCK_CLOEXEC);

    if (fd < 0 && errno != EAGAIN && errno != ECONNABORTED) {
        struct timeval pause = clock_timeval(OUT_OF_FILES_PAUSE_NS);
        event_del(listener->readable);
        evtimer_add(listener->pause, &pause);
    }
    if (fd < 0)
        return false;
    if (from.any.sa_family == AF_UNIX) {
        peer = wire_peer_of_user(peer_identify(fd, server->control->group));
    } else {
        tune_tcp(fd);
        peer = peer_at(server, from.any.sa_family == AF_INET ? address_mapped(from.v4.sin_addr)
                                                             : from.v6.sin6_addr);
    }
    wire_connection_add(server, fd, &peer, NULL);
    return true;
}

static void on_readable(evutil_socket_t fd, short events, void *listener)
{
    (void)events;
    for (int i = 0; i < ACCEPTS_PER_TURN && accept_one(listener, fd); i++)
        continue;
}

static void on_pause_over(evutil_socket_t fd, short events, void *context)
{
    const struct wire_listener *listener = context;

    (void)fd;
    (void)events;
    event_add(listener->readable, NULL);
}

struct wire_listener *wire_listener_new(struct wire_server *server, int fd)
{
    struct wire_listener *listener = xcalloc(1, sizeof(*listener));
    struct event_base *loop = server->control->loop;

    listener->server = server;
    listener->readable = event_new(loop, fd, EV_READ | EV_PERSIST, on_readable, listener);
    listener->pause = evtimer_new(loop, on_pause_over, listener);
    event_add(listener->readable, NULL);
    return listener;
}

void wire_listener_free(struct wire_listener *listener)
{
    if (listener == NULL)
        return;
    int fd = event_get_fd(listener->readable);
    event_free(listener->readable);
    event_free(listener->pause);
    close(fd);
    free(listener);
}
