/*
 * A client of DCGM's wire protocol that waits for its answers. Any number of threads may share a
 * channel. It starts no thread, prints nothing, raises no signal, and survives a lack of memory.
 */
#pragma once

#include "base/clock.h"
#include "compat/wire/protocol/layouts.h"

#include <stdbool.h>

#define WIRE_CALL_TIMEOUT_NS (60 * SECOND)

struct wire_channel;

/* Takes a connected stream socket. Gives NULL, and closes it, if there is no memory. */
struct wire_channel *wire_channel_new(int fd);

/* Every call, now and later, ends with DCGM_ST_CONNECTION_NOT_VALID, and the engine sees us go. */
void wire_channel_end(struct wire_channel *channel);

/* No thread may be using it. */
void wire_channel_free(struct wire_channel *channel);

/* For the child of a fork: closes its copy of the socket, and touches nothing that is shared. */
void wire_channel_abandon(struct wire_channel *channel);

/* What a reply holds beyond its struct. */
struct wire_rest {
    uint32_t request_id;
    const char *bytes;
    size_t size;
    void *memory; /* for the caller to free, whatever the result */
};

/*
 * `message` is the command's struct. This fills in its header, sends it, and writes the reply over
 * it. It returns the command's result, or why there is none. `rest` may be NULL.
 */
dcgmReturn_t wire_channel_call(struct wire_channel *channel, enum wire_command command,
                               void *message, struct wire_rest *rest, int64_t deadline_ns);

/* The same on a Unix socket, for a command that comes with a descriptor. */
dcgmReturn_t wire_channel_pass(struct wire_channel *channel, enum wire_command command,
                               void *message, int fd, int64_t deadline_ns);

struct wire_notice {
    uint32_t request_id; /* of the registration */
    dcgmPolicyCallbackResponse_v2 response;
};

/* Waits until there is a notice to take. False once the connection has ended. */
bool wire_channel_await_notice(struct wire_channel *channel);
bool wire_channel_take_notice(struct wire_channel *channel, struct wire_notice *out);
