/* The control socket's lines. Each is one JSON object and a newline. */
#pragma once

#include "base/buffer.h"
#include "model/documents/protocol.h"

#include <stdio.h>

const char *rpc_command_name(enum rpc_command command);

void rpc_write_request(const struct rpc_request *request, struct buffer *out);

/*
 * Strict: any unknown key or unfit value is a mistake. Even then the command is set, to
 * RPC_COMMAND_COUNT if that too is unfit. The caller limits the line's length.
 */
bool rpc_read_request(const char *line, size_t length, struct arena *arena, struct rpc_request *out,
                      struct buffer *error);

/* The command does not matter for a refusal. */
void rpc_write_reply(enum rpc_command command, const struct rpc_reply *reply, struct buffer *out);

/* The same, in the manner of codec_print. */
void rpc_print_reply(enum rpc_command command, const struct rpc_reply *reply, FILE *to);

enum rpc_line {
    RPC_LINE_REPLY,   /* or a refusal */
    RPC_LINE_SKIPPED, /* the last of a stream that this command has ended */
    RPC_LINE_UNFIT,
};

/* *out starts zeroed, and is to be freed whatever the result. The caller limits the line's size. */
enum rpc_line rpc_read_reply(enum rpc_command command, const char *line, size_t length,
                             struct rpc_reply *out, struct buffer *error);
