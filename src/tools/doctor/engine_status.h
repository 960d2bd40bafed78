/* Waiting for an engine's status to be worth showing. */
#pragma once

#include "rpc/client/client.h"

#define PENDING_WAIT_NS (5 * SECOND)

/*
 * Waits up to `longest_ns` for everything to have been measured or refused. `gpus` is that of
 * gpu_names. The rest is as for client_call.
 */
bool engine_status_await(struct client *client, scalar_array gpus, struct rpc_reply *reply,
                         int64_t timeout_ns, int64_t longest_ns);
