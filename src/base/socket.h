/* Unix sockets: connecting, and messages that carry descriptors. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>
#include <sys/un.h>

enum {
    MESSAGE_MAX_FDS = 2
};

bool message_send(int socket, const void *message, size_t size, const int *fds, size_t fd_count);

/* As recv. Entries of `fds` for which no descriptor came are set to -1. */
ssize_t message_receive(int socket, void *message, size_t size, int fds[MESSAGE_MAX_FDS]);

/* False if the path is empty or too long. */
bool socket_address(const char *path, struct sockaddr_un *out);

/* A stream socket that does not block, connected to the path; or -1, with errno set. */
int unix_connect(const char *path);
