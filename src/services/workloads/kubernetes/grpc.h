/* One gRPC call with an empty request, over a Unix socket. */
#pragma once

#include "base/buffer.h"

/*
 * Blocks for at most 5 seconds, or until stop_fd is readable. On success `message`, which must be
 * empty, holds the reply's protobuf, of at most 16 MiB.
 */
bool grpc_call(const char *socket_path, const char *method, int stop_fd, struct buffer *message,
               struct buffer *error);

/* The same on a socket that is connected and does not block. */
bool grpc_call_over(int fd, const char *method, int stop_fd, struct buffer *message,
                    struct buffer *error);
