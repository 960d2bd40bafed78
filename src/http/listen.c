#include "http/listen.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* For a process that has been told to stop, and has yet to close the port. */
#define PORT_WAIT_NS (3 * SECOND)

bool http_split_address(const char *address, struct endpoint *out)
{
    const char *colon = strrchr(address, ':');
    int64_t port = 0;

    if (colon == NULL || !parse_integer(colon + 1, 0, UINT16_MAX, &port))
        return false;
    bool bracketed = address[0] == '[' && colon[-1] == ']';
    size_t length = (size_t)(colon - address) - (bracketed ? 2 : 0);
    if (length >= sizeof(out->host))
        return false;
    snprintf(out->host, sizeof(out->host), "%.*s", (int)length, address + bracketed);
    out->port = colon + 1;
    return strpbrk(out->host, bracketed ? "[]" : "[]:") == NULL;
}

/* A socket, or a negated errno value. */
static int listen_at(const struct addrinfo *place)
{
    const int on = 1;
    const int off = 0;
    int fd = socket(place->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd < 0)
        return -errno;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
    if (place->ai_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off));
    if (bind(fd, place->ai_addr, place->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    int cause = errno;
    close(fd);
    return -cause;
}

/* Moves on only from addresses that this machine lacks: a port in use must stay an error. */
static int listen_at_first(const struct addrinfo *places, int preferred_family)
{
    int fd = -EADDRNOTAVAIL;

    for (int pass = 0; pass < 2; pass++) {
        for (const struct addrinfo *place = places; place != NULL; place = place->ai_next) {
            if ((place->ai_family == preferred_family) != (pass == 0))
                continue;
            fd = listen_at(place);
            if (fd != -EAFNOSUPPORT && fd != -EADDRNOTAVAIL)
                return fd;
        }
    }
    return fd;
}

static void describe_socket(int fd, struct buffer *out)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof(address);
    char host[NI_MAXHOST] = "?";
    char port[NI_MAXSERV] = "?";

    if (getsockname(fd, (struct sockaddr *)&address, &size) == 0)
        getnameinfo((struct sockaddr *)&address, size, host, sizeof(host), port, sizeof(port),
                    NI_NUMERICHOST | NI_NUMERICSERV);
    if (address.ss_family == AF_UNIX)
        TEXT_COPY(host, "unix");
    buffer_printf(out, address.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}

int http_listen(const char *address, struct buffer *bound, struct buffer *error)
{
    const struct addrinfo hints = {.ai_flags = AI_PASSIVE | AI_NUMERICSERV,
                                   .ai_socktype = SOCK_STREAM};
    struct addrinfo *places = NULL;
    struct endpoint endpoint;

    if (!http_split_address(address, &endpoint)) {
        buffer_printf(error,
                      "cannot listen on \"%s\": write HOST:PORT, :PORT or [IPV6]:PORT, with a port "
                      "up to 65535",
                      address);
        return -1;
    }
    bool everywhere = endpoint.host[0] == '\0';
    int result = getaddrinfo(everywhere ? NULL : endpoint.host, endpoint.port, &hints, &places);
    if (result != 0) {
        buffer_printf(error, "cannot listen on %s: %s", address, gai_strerror(result));
        return -1;
    }
    /* IPv6's wildcard takes IPv4 too. For a name, dcgm-exporter prefers IPv4. */
    int fd, family = everywhere ? AF_INET6 : AF_INET;
    int64_t deadline_ns = clock_now_ns() + PORT_WAIT_NS;
    while ((fd = listen_at_first(places, family)) == -EADDRINUSE && clock_now_ns() < deadline_ns)
        clock_sleep_ns(10 * MS);
    freeaddrinfo(places);
    if (fd < 0) {
        buffer_printf(error, "cannot listen on %s: %s", address, strerror(-fd));
        return -1;
    }
    describe_socket(fd, bound);
    return fd;
}

int http_listen_passed(int fd, struct buffer *bound, struct buffer *error)
{
    int listening = 0;

    if (getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listening, &(socklen_t){sizeof(int)}) != 0 ||
        !listening || fcntl(fd, F_SETFL, O_NONBLOCK) != 0) {
        buffer_printf(
            error,
            "descriptor %d is not a listening socket: the socket unit needs ListenStream= "
            "and Accept=no",
            fd);
        return -1;
    }
    describe_socket(fd, bound);
    return fd;
}
