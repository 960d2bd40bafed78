/* One GET over TLS, to a server that proves its name with a certificate from the given CA. */
#pragma once

#include "base/buffer.h"

struct https_request {
    const char *host; /* a name, or an address without brackets */
    uint16_t port;
    const char *ca_file;
    const char *path, *accept, *token;
    int64_t deadline_ns;
    int stop_fd; /* the wait ends when this is readable; or -1 */
};

/* Blocks. Gives the HTTP status and appends a body of at most 16 MiB; or gives 0 and an error. */
int https_get(const struct https_request *request, struct buffer *body, struct buffer *error);
