/* client_connect_remote on a thread, since even the search for a name can take long. */
#pragma once

#include "rpc/client/client.h"

/*
 * Returns a descriptor that becomes readable when the attempt is over, or -1 with errno set.
 * Closing it abandons the attempt. The thread has the caller's capabilities.
 */
int dial_start(const char *address);

/* Closes the descriptor. */
enum client_outcome dial_finish(int dial, struct client *client);
