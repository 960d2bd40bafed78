/* Asking an engine for its status. The caller owns it; with NULL, the client's error says why. */
#pragma once

#include "base/buffer.h"
#include "rpc/client/client.h"

#define PENDING_WAIT_NS (5 * SECOND)

/* `gpus` is a GPU_FLAG's list, or NULL for all. */
json_t *engine_status_fetch(struct client *client, const struct buffer *gpus, int64_t timeout_ns);

/* The same, after waiting up to `longest_ns` for all to have been measured or refused. */
json_t *engine_status_await(struct client *client, const struct buffer *gpus, int64_t timeout_ns,
                            int64_t longest_ns);
