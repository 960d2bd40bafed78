/*
 * The client of the control socket. It never prints, exits or raises a signal, and only the calls
 * that take a time limit wait. One request is out at a time.
 */
#pragma once

#include "base/buffer.h"
#include "base/clock.h"
#include "base/json_size.h"
#include "model/documents/protocol.h"
#include "rpc/client/socket_place.h"

/* Longer than the engine takes over any request. */
#define CLIENT_TIMEOUT_NS (15 * SECOND)

struct client {
    int fd;                 /* closed on exec; -1 if not connected */
    char error[512];        /* printable: why the last call failed */
    bool refused;           /* by the engine, which is still there */
    enum refusal_code code; /* of that refusal */
    bool hung_up;           /* the engine has closed the connection */
    bool busy;              /* connecting failed, though an engine may well be there */

    /* Private, and zeroed at the start. */
    int socket_flags;
    enum rpc_command asked;
    struct buffer output, input;
    size_t sent, searched; /* of those */
    struct json_counter values;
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

/* What the socket does not take at once goes out with client_receive. */
void client_send(struct client *client, const struct rpc_request *request);

enum client_step {
    CLIENT_WAITING, /* poll `fd` for client_events, then call again */
    CLIENT_REPLIED, /* the caller frees the reply; a stream may have another one ready */
    CLIENT_REFUSED,
    CLIENT_BROKEN, /* the connection is of no further use */
};

/* Sets *reply, to zeros unless there is one. */
enum client_step client_receive(struct client *client, struct rpc_reply *reply);
short client_events(const struct client *client);

/* Waits until client_receive can go on. False if the deadline came. */
bool client_wait(const struct client *client, int64_t deadline_ns);

/*
 * Waits for the reply, or a stream's next one; false on a refusal or a failure. *reply is always
 * set, and may be NULL. After a failure, a time-out included, the connection is of no further use.
 */
bool client_await(struct client *client, struct rpc_reply *reply, int64_t timeout_ns);

/* client_send, then client_await. */
bool client_call(struct client *client, const struct rpc_request *request, struct rpc_reply *reply,
                 int64_t timeout_ns);
