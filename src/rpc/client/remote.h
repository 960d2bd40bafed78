/*
 * An engine on another host. The client opens with one request in DCGM's framing, which DCGM does
 * not have. Once that is granted, the connection carries the control protocol.
 */
#pragma once

#include "rpc/client/client.h"

/* Only the connection, which still speaks DCGM's protocol. */
enum client_outcome client_dial(struct client *client, const char *address);

/* The address is as for --host. CLIENT_NO_ENGINE if nothing answers there. */
enum client_outcome client_connect_remote(struct client *client, const char *address);
