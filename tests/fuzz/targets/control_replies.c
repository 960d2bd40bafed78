/* What a client reads from the control socket: a command's name, a space, and the reply. */
#include "codec/protocol.h"
#include "fuzz.h"

#include <string.h>

/* Appends the reply as the engine would write it. False if it is none. */
static bool rewrite(enum rpc_command command, const char *line, size_t length, struct buffer *out)
{
    struct rpc_reply reply = {0};
    struct buffer error = {0};
    enum rpc_line result = rpc_read_reply(command, line, length, &reply, &error);

    REQUIRE((result == RPC_LINE_UNFIT) == (error.length > 0));
    if (result == RPC_LINE_REPLY)
        rpc_write_reply(command, &reply, out);
    rpc_reply_free(&reply);
    buffer_free(&error);
    return result == RPC_LINE_REPLY;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer once = {0}, twice = {0};

    for (enum rpc_command command = 0; command < RPC_COMMAND_COUNT; command++) {
        const char *name = rpc_command_name(command), *text = (const char *)data;
        size_t skipped = strlen(name) + 1;
        if (size < skipped || memcmp(text, name, skipped - 1) != 0 || text[skipped - 1] != ' ')
            continue;
        if (rewrite(command, text + skipped, size - skipped, &once) &&
            rewrite(command, once.data, once.length, &twice))
            REQUIRE(strcmp(once.data, twice.data) == 0);
    }
    buffer_free(&once);
    buffer_free(&twice);
    return 0;
}
