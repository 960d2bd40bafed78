/* Borrowing one GPU's counters from a running engine. */
#pragma once

#include "rpc/client/client.h"

struct loan_request {
    const char *program; /* for messages */
    const char *socket;  /* NULL if not given */
    const char *uuid;
    bool simulated;
};

/*
 * The engine, if there is one, does not profile the GPU until `lender` is closed. False, after
 * printing why, only if a named engine cannot be reached.
 */
bool loan_take(struct client *lender, const struct loan_request *request);
