/* DCGM's wire protocol, on TCP and on the control socket. docs/reference/dcgm-protocol.md has it.
 */
#pragma once

#include "base/buffer.h"

struct control;
struct wire_server;

/* Whether the values of --dcgm-address and --dcgm-trust are well formed. Either may be NULL. */
bool wire_settings_check(const char *address, const char *trusted, struct buffer *error);

/*
 * From now on it takes the control socket's clients that speak the protocol. `trusted` lists the
 * addresses that have an operator's rights, or is NULL. Only a mistake in that gives NULL.
 */
struct wire_server *wire_server_new(struct control *control, const char *trusted,
                                    struct buffer *error);
void wire_server_free(struct wire_server *server); /* before the services; accepts NULL */

/* Takes over a listening socket that does not block. */
void wire_server_listen(struct wire_server *server, int fd);
