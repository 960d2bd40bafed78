/* Reaching a TCP port, for a client that may wait. */
#pragma once

#include "base/util.h"

struct tcp_address {
    char host[256];
    uint16_t port;
};

/* HOST, HOST:PORT, [IPV6]:PORT or a bare IPv6 address. False if it is none of these. */
bool tcp_address_parse(const char *text, uint16_t default_port, struct tcp_address *out);

/*
 * One attempt at each of the host's addresses. Gives a socket that does not block, is closed on
 * exec and notices a peer that has vanished; or -1, and sets *problem. The deadline does not cut
 * short the search for a name.
 */
int tcp_connect(const struct tcp_address *address, int64_t deadline_ns, const char **problem);

/* Has the connection fail within a minute of the other host's vanishing. */
void tcp_keep_alive(int fd);

/* As poll, for one descriptor. False if the deadline came. */
bool wait_for_descriptor(int fd, short events, int64_t deadline_ns);
