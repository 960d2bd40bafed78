/* A verb's dealings with the engine. Functions that return an outcome print their failures. */
#pragma once

#include "compat/dcgmi/verb.h"

enum fallback {
    FALLBACK_NONE,    /* the verb needs a running engine */
    FALLBACK_PRIVATE, /* failing that, it starts one of its own */
};

/* By --host or $WARPGAUGE_SOCKET. Then there is no fallback. */
bool names_an_engine(const struct invocation *run);
int reach_engine(struct invocation *run, enum fallback fallback);

/* Closes the link, if it is open, and frees the replies. */
void leave_engine(struct invocation *run);

/*
 * `what` follows "Unable to" in the error. `reply` may be NULL. It is zeroed on failure, and lasts
 * until the verb ends: do not free it. "not_found" is OUTCOME_NOT_CONFIGURED.
 */
int ask(struct invocation *run, const struct rpc_request *request, const char *what,
        struct rpc_reply *reply);

/* The same, where "not_found" has another outcome. */
int ask_for(struct invocation *run, const struct rpc_request *request, const char *what,
            enum outcome if_not_found, struct rpc_reply *reply);

/* Prints why the client's last call failed. */
int fail_to_ask(const struct invocation *run, const char *what, enum outcome if_not_found);

/* The status document, once the engine has looked for GPUs. It lasts until the next call. */
int read_status(struct invocation *run, const struct doc_status **status);

/* Says that the group does not exist. `what` follows "Unable to". */
int fail_without_group(const struct invocation *run, const char *what);
