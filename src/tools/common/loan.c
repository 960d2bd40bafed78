#include "tools/common/loan.h"

#include <stdio.h>
#include <string.h>

bool loan_take(struct client *lender, const struct loan_request *request)
{
    bool is_named = request->socket != NULL && strcmp(request->socket, SOCKET_NONE) != 0;
    /* An engine that is not named reads real GPUs, which a simulation must leave alone. */
    enum client_outcome outcome =
        client_connect(lender, request->simulated && !is_named ? SOCKET_NONE : request->socket);
    json_t *reply = NULL;

    if (outcome != CLIENT_CONNECTED && is_named) {
        fprintf(stderr, "%s: %s\n", request->program, lender->error);
        return false;
    }
    if (outcome == CLIENT_CONNECTED)
        reply = client_call_json(
            lender,
            json_pack("{ss s[s] sb}", "command", "pause", "gpus", request->uuid, "lease", true),
            CLIENT_TIMEOUT_NS);
    /* An engine that says no may not be using the counters at all, so that is only a warning. */
    if (reply == NULL && outcome != CLIENT_NO_ENGINE)
        fprintf(stderr, "%s: the engine did not lend the counters: %s\n", request->program,
                lender->error);
    json_decref(reply);
    return true;
}
