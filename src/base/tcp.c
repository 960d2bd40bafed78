#include "base/tcp.h"

#include "base/clock.h"

#include <errno.h>
#include <limits.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool tcp_address_parse(const char *text, uint16_t default_port, struct tcp_address *out)
{
    bool is_bracketed = text[0] == '[';
    const char *host = text + is_bracketed;
    bool is_bare_v6 = !is_bracketed && strchr(text, ':') != strrchr(text, ':');
    size_t length = strcspn(host, is_bracketed ? "]" : is_bare_v6 ? "" : ":");
    int64_t port = default_port;

    if (length == 0 || length >= sizeof(out->host) || (is_bracketed && host[length] != ']'))
        return false;
    const char *rest = host + length + is_bracketed;
    if (rest[0] != '\0' && (rest[0] != ':' || !parse_integer(rest + 1, 1, UINT16_MAX, &port)))
        return false;
    text_copy(out->host, length + 1, host);
    out->port = (uint16_t)port;
    return strpbrk(out->host, "[]/ ") == NULL;
}

bool wait_for_descriptor(int fd, short events, int64_t deadline_ns)
{
    for (int64_t left_ns; (left_ns = deadline_ns - clock_now_ns()) > 0;) {
        struct pollfd wanted = {.fd = fd, .events = events};
        if (poll(&wanted, 1, (int)min_i64(left_ns / MS + 1, INT_MAX)) > 0)
            return true;
    }
    return false;
}

void tcp_keep_alive(int fd)
{
    static const int settings[][3] = {{SOL_SOCKET, SO_KEEPALIVE, 1},
                                      {IPPROTO_TCP, TCP_KEEPIDLE, 15},
                                      {IPPROTO_TCP, TCP_KEEPINTVL, 5},
                                      {IPPROTO_TCP, TCP_USER_TIMEOUT, 45000},
                                      {IPPROTO_TCP, TCP_NODELAY, 1}};

    for (size_t i = 0; i < ARRAY_LEN(settings); i++)
        setsockopt(fd, settings[i][0], settings[i][1], &settings[i][2], sizeof(int));
}

/* A socket, or a negated errno value. */
static int connect_to(const struct addrinfo *place, int64_t deadline_ns)
{
    int fd = socket(place->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int failure = 0;
    socklen_t size = sizeof(failure);

    if (fd < 0)
        return -errno;
    if (connect(fd, place->ai_addr, place->ai_addrlen) != 0 && errno != EINPROGRESS)
        failure = errno;
    else if (!wait_for_descriptor(fd, POLLOUT, deadline_ns))
        failure = ETIMEDOUT;
    else
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &size);
    if (failure != 0) {
        close(fd);
        return -failure;
    }
    tcp_keep_alive(fd);
    return fd;
}

int tcp_connect(const struct tcp_address *address, int64_t deadline_ns, const char **problem)
{
    const struct addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    struct addrinfo *places;
    char port[8];
    int fd = -EADDRNOTAVAIL;

    snprintf(port, sizeof(port), "%u", address->port);
    int result = getaddrinfo(address->host, port, &hints, &places);
    if (result != 0) {
        *problem = gai_strerror(result);
        return -1;
    }
    /* An address that swallows packets must leave time for the next. */
    for (const struct addrinfo *place = places; place != NULL && fd < 0; place = place->ai_next)
        fd = connect_to(place, place->ai_next != NULL ? clock_now_ns() / 2 + deadline_ns / 2
                                                      : deadline_ns);
    freeaddrinfo(places);
    if (fd < 0)
        *problem = strerror(-fd);
    return fd >= 0 ? fd : -1;
}
