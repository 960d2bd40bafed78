/* The socket's file: taking its place without harming what is there, and leaving it. */
#pragma once

#include "base/buffer.h"
#include "client/socket_place.h"

#include <sys/stat.h>

struct listener {
    int fd; /* -1 if not listening */
    char path[SOCKET_PATH_SIZE];
    struct stat file;
};

/* A NULL path is the default place. */
bool listener_open(struct listener *listener, const char *path, struct buffer *error);
void listener_close(struct listener *listener);
