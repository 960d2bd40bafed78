/* The socket's file: taking its place without harming what is there, and leaving it. */
#pragma once

#include "base/buffer.h"
#include "base/retry.h"
#include "rpc/client/socket_place.h"

#include <sys/stat.h>

struct listener {
    int fd;             /* -1 if not listening */
    bool taken;         /* the last try found another engine there */
    const char *wanted; /* as given to listener_open */
    char path[SOCKET_PATH_SIZE];
    struct stat file;
};

/* A NULL path is the default place. A place that is free is taken only if the retry allows. */
bool listener_open(struct listener *listener, const char *path, struct retry *retry,
                   struct buffer *error);

/* Whether its file is the one at that path, however it is spelt. NULL is the default place. */
bool listener_is_at(const struct listener *listener, const char *path);

/* Whether its file is still the one at its path. */
bool listener_is_in_place(const struct listener *listener);
void listener_close(struct listener *listener);
