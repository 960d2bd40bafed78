#include "tools/common/loan.h"

#include <stdio.h>
#include <string.h>

bool loan_take(struct client *lender, const struct loan_request *request)
{
    bool is_named = request->socket != NULL && strcmp(request->socket, SOCKET_NONE) != 0;
    /* An engine that is not named reads real GPUs, which a simulation must leave alone. */
    enum client_outcome outcome =
        client_connect(lender, request->simulated && !is_named ? SOCKET_NONE : request->socket);
    struct scalar gpu = scalar_text(request->uuid);
    const struct rpc_request pause = {
        .command = RPC_PAUSE, .gpus = {&gpu, 1, 0}, .hold.lease = true};

    if (outcome != CLIENT_CONNECTED && is_named) {
        fprintf(stderr, "%s: %s\n", request->program, lender->error);
        return false;
    }
    bool is_lent =
        outcome == CLIENT_CONNECTED && client_call(lender, &pause, NULL, CLIENT_TIMEOUT_NS);
    /* An engine that says no may not be using the counters at all, so that is only a warning. */
    if (!is_lent && outcome != CLIENT_NO_ENGINE)
        fprintf(stderr, "%s: the engine did not lend the counters: %s\n", request->program,
                lender->error);
    return true;
}
