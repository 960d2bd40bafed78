/* Closes connections in two steps. If input meets a closed socket, the kernel resets the connection
 * and drops the end of the response. */
#pragma once

#include "base/util.h"

enum {
    HTTP_MAX_LINGERING = 32,       /* one more ends the oldest */
    HTTP_MAX_LINGER_BYTES = 65536, /* of input that is thrown away */
};

struct event_base;

/* Starts zeroed. */
struct http_linger {
    struct lingering {
        struct event *input; /* NULL in a free slot */
        int64_t until_ns;
        size_t discarded;
    } slots[HTTP_MAX_LINGERING];
};

/* Ends the socket's output, and keeps a copy of it open until the client has closed its side or the
 * time is up. The caller closes `fd`, and must not leave it in the loop. */
void http_linger_add(struct http_linger *linger, struct event_base *loop, int fd,
                     int64_t allowed_ns);

/* False if there is none. */
bool http_linger_end_oldest(struct http_linger *linger);
