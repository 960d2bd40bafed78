/* Opening the listening socket, or taking one that is open. */
#pragma once

#include "base/buffer.h"

struct endpoint {
    char host[256];   /* empty for every interface */
    const char *port; /* points into the address */
};

bool http_split_address(const char *address, struct endpoint *out);

/* A non-blocking socket, with its real address appended to *bound; or -1, with *error. */
int http_listen(const char *address, struct buffer *bound, struct buffer *error);

/* The same for a socket that was passed to us. */
int http_listen_passed(int fd, struct buffer *bound, struct buffer *error);
