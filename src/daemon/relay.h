/* An exporter's connection to an engine in another process. Calls block, briefly. */
#pragma once

#include "rpc/client/client.h"
#include "rpc/server/publisher.h"

/*
 * Looks for an engine where the options say, and has it take on the counters. When there is none,
 * client->fd is -1 and client->error says why.
 */
enum client_outcome relay_attach(struct client *client, const struct serve_options *options,
                                 const struct counters *counters);

/* These return false if the engine did not answer, and leave the connection closed. */
bool relay_reload(struct client *client, const struct counters *counters);
bool relay_claims(struct client *client, enum claim_kind kind, const json_t *claims);
bool relay_fetch(struct client *client, enum publisher_part part, struct http_response *response);
