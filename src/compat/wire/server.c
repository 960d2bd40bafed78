#include "compat/wire/server.h"

#include "compat/wire/handlers.h"
#include "compat/wire/internal.h"
#include "compat/wire/watches.h"
#include "http/listen.h"

#include <event2/event.h>

struct wire_peer wire_peer_of_user(struct peer user)
{
    bool is_guest = user.rank == RANK_GUEST;
    struct wire_peer peer = {is_guest ? WIRE_FROM_GUEST : WIRE_FROM_OPERATOR,
                             .asker = is_guest ? (int64_t)user.uid : OPERATORS};

    TEXT_COPY(peer.name, peer_name(&user).text);
    return peer;
}

struct peer wire_control_peer(const struct wire_client *client)
{
    bool is_operator = wire_is_operator(client);
    struct peer peer = {.uid = (uid_t)(is_operator ? FIRST_REMOTE_OWNER : client->asker),
                        .rank = is_operator ? RANK_OPERATOR : RANK_GUEST};

    if (client->origin == WIRE_FROM_NETWORK)
        TEXT_COPY(peer.address, client->name);
    return peer;
}

static void adopt(void *server, int fd, struct peer user, bool owner, struct evbuffer *early)
{
    struct wire_peer peer = wire_peer_of_user(user);

    peer.owns_engine = owner;
    wire_connection_add(server, fd, &peer, early);
}

static void on_turn(evutil_socket_t fd, short events, void *server)
{
    (void)fd;
    (void)events;
    wire_serve_queue(server);
}

bool wire_settings_check(const char *address, const char *trusted, struct buffer *error)
{
    struct endpoint endpoint;
    struct trust trust;

    if (address == NULL || http_split_address(address, &endpoint))
        return trusted == NULL || trust_parse(trusted, &trust, error);
    buffer_add(error,
               "--dcgm-address: write HOST:PORT, :PORT or [IPV6]:PORT, with a port up to 65535");
    return false;
}

struct wire_server *wire_server_new(struct control *control, const char *trusted,
                                    struct buffer *error)
{
    struct wire_server *server = xcalloc(1, sizeof(*server));

    if (trusted != NULL && !trust_parse(trusted, &server->trust, error)) {
        free(server);
        return NULL;
    }
    server->control = control;
    server->turn = evtimer_new(control->loop, on_turn, server);
    TAILQ_INIT(&server->queue);
    control->other_protocol = (struct other_protocol){(uint8_t)WIRE_MAGIC, adopt, server};
    return server;
}

void wire_server_listen(struct wire_server *server, int fd)
{
    server->listener = wire_listener_new(server, fd);
}

void wire_server_free(struct wire_server *server)
{
    if (server == NULL)
        return;
    server->control->other_protocol = (struct other_protocol){0};
    wire_listener_free(server->listener);
    while (!LIST_EMPTY(&server->clients))
        wire_connection_drop(LIST_FIRST(&server->clients)->connection);
    wire_diag_free(server->diag);
    wire_watches_free_persistent(server);
    event_free(server->turn);
    free(server);
}
