/* A blocking client of the control socket. It never prints, exits or raises a signal. */
#pragma once

#include "base/clock.h"
#include "rpc/client/socket_place.h"

#include <jansson.h>

/* Longer than the engine takes over any request. */
#define CLIENT_TIMEOUT_NS (15 * SECOND)

struct client {
    int fd;          /* closed on exec; -1 if not connected */
    char error[512]; /* printable: why the last call failed */
    bool refused;    /* by the engine, which is still there */
    bool hung_up;    /* the engine has closed the connection */
    bool busy;       /* connecting failed, though an engine may well be there */
    int socket_flags;
    char code[16]; /* the refusal's, or empty */
};

enum client_outcome {
    CLIENT_CONNECTED,
    CLIENT_NO_ENGINE,
    CLIENT_FAILED,
};

/* With no path: $WARPGAUGE_SOCKET if it is set, else the system's place and then the user's. */
enum client_outcome client_connect(struct client *client, const char *path);

/* As client_connect, but it is `busy` where that would wait for room in the engine's backlog. */
enum client_outcome client_connect_at_once(struct client *client, const char *path);

/*
 * As client_connect, but it waits a few seconds for an engine that is on its way out, and then
 * finds none. One that has been told to stop still takes connections, but never answers.
 */
enum client_outcome client_connect_lasting(struct client *client, const char *path);
void client_close(struct client *client);

/* Sets the error. */
void client_fail(struct client *client, const char *format, ...) PRINTF_LIKE(2, 3);

/*
 * Takes over the request and returns the reply, which the caller owns; NULL on a refusal or a
 * failure. After a failure, a time-out included, the connection is of no further use.
 */
json_t *client_call(struct client *client, json_t *request, int64_t timeout_ns);
