/* Opening the listening socket. */
#pragma once

#include "base/buffer.h"

/* A non-blocking socket, with its real address in *bound; or -1, with *error. */
int http_listen(const char *address, struct buffer *bound, struct buffer *error);
