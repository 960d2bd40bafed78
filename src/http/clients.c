#include "http/clients.h"

#include "base/clock.h"
#include "base/log.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <stdlib.h>
#include <string.h>

#define ACCEPT_RETRY_NS (100 * MS)

enum {
    MAX_UNREAD_BYTES = 2 * (HTTP_MAX_HEADER_BYTES + HTTP_MAX_BODY_BYTES)
};

struct client {
    struct evhttp_connection *connection; /* NULL in a free slot */
    struct event *deadline;
    int64_t active_at_ns;
    struct evhttp_request *parked;
};

struct http_clients {
    struct http_clients *next;
    struct evconnlistener *listener;
    struct event *resume;         /* starts accepting again */
    struct bufferevent *newcomer; /* accepted, and not yet in a slot */
    bool turn_away;               /* the newcomer */
    bool accept_failing;
    http_stream_maker *make_stream;
    void *context;
    struct client slots[HTTP_MAX_CLIENTS];
};

/* evhttp takes the listener's context for itself, so its error callback has to look ours up. */
static struct http_clients *instances;

static void renew(struct client *client)
{
    client->active_at_ns = clock_now_ns();
    evtimer_add(client->deadline, &(struct timeval){.tv_sec = HTTP_LIMIT_SECONDS});
}

/* evhttp goes on reading, without bound, while a response waits to be sent. */
static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *context)
{
    struct client *client = context;

    (void)change;
    if (evbuffer_get_length(input) > MAX_UNREAD_BYTES)
        event_active(client->deadline, EV_TIMEOUT, 0);
}

static struct evbuffer *input_of(struct evhttp_connection *connection)
{
    return bufferevent_get_input(evhttp_connection_get_bufferevent(connection));
}

static void on_closed(struct evhttp_connection *connection, void *context)
{
    struct client *client = context;

    evhttp_connection_set_closecb(connection, NULL, NULL);
    evbuffer_remove_cb(input_of(connection), on_input, client);
    /* evhttp leaves an unanswered request to us if the connection failed, and else frees it. */
    if (client->parked != NULL && evhttp_request_get_connection(client->parked) == NULL)
        evhttp_request_free(client->parked);
    event_free(client->deadline);
    *client = (struct client){0};
}

static void evict(struct client *client)
{
    struct evhttp_connection *connection = client->connection;

    on_closed(connection, client);
    evhttp_connection_free(connection);
}

static void on_deadline(evutil_socket_t fd, short events, void *client)
{
    (void)fd;
    (void)events;
    evict(client);
}

/* With a NULL connection, finds a free slot. */
static struct client *find_client(struct http_clients *clients,
                                  const struct evhttp_connection *connection)
{
    for (size_t i = 0; i < HTTP_MAX_CLIENTS; i++)
        if (clients->slots[i].connection == connection)
            return &clients->slots[i];
    return NULL;
}

static bool evict_oldest(struct http_clients *clients)
{
    struct client *oldest = NULL;

    for (size_t i = 0; i < HTTP_MAX_CLIENTS; i++) {
        struct client *client = &clients->slots[i];
        if (client->connection != NULL &&
            (oldest == NULL || client->active_at_ns < oldest->active_at_ns))
            oldest = client;
    }
    if (oldest != NULL)
        evict(oldest);
    return oldest != NULL;
}

static void admit(struct http_clients *clients, struct evhttp_connection *connection)
{
    struct client *client = NULL;

    while ((client = find_client(clients, NULL)) == NULL)
        evict_oldest(clients);
    client->deadline = evtimer_new(evconnlistener_get_base(clients->listener), on_deadline, client);
    if (client->deadline == NULL) {
        evhttp_connection_free(connection);
        return;
    }
    client->connection = connection;
    evhttp_connection_set_closecb(connection, on_closed, client);
    evbuffer_add_cb(input_of(connection), on_input, client);
    renew(client);
}

static void on_resume(evutil_socket_t fd, short events, void *context)
{
    struct http_clients *clients = context;
    void *connection = NULL;

    (void)fd;
    (void)events;
    if (clients->newcomer != NULL) {
        /* libevent 2.1 reveals a new connection only as the context of its stream's callbacks. */
        bufferevent_getcb(clients->newcomer, NULL, NULL, NULL, &connection);
        bufferevent_decref(clients->newcomer);
        clients->newcomer = NULL;
    }
    if (connection != NULL && clients->turn_away)
        evhttp_connection_free(connection);
    else if (connection != NULL)
        admit(clients, connection);
    evconnlistener_enable(clients->listener);
}

/* Accepts one client for each turn of the loop, so that a flood cannot evict a request unread. */
static struct bufferevent *on_accept(struct event_base *loop, void *context)
{
    struct http_clients *clients = context;

    clients->accept_failing = false;
    clients->newcomer = clients->make_stream(loop, clients->context);
    /* Given NULL, evhttp would serve plaintext. This stream is closed before it is ever read. */
    clients->turn_away = clients->newcomer == NULL;
    if (clients->turn_away)
        clients->newcomer = bufferevent_socket_new(loop, -1, 0);
    if (clients->newcomer != NULL)
        bufferevent_incref(clients->newcomer);
    evconnlistener_disable(clients->listener);
    event_active(clients->resume, EV_TIMEOUT, 0);
    return clients->newcomer;
}

static void on_accept_error(struct evconnlistener *listener, void *http)
{
    struct http_clients *clients = instances;
    struct timeval pause = clock_timeval(ACCEPT_RETRY_NS);
    int cause = errno;

    (void)http;
    while (clients->listener != listener)
        clients = clients->next;
    if ((cause == EMFILE || cause == ENFILE) && evict_oldest(clients))
        return;
    if (!clients->accept_failing)
        log_warn("cannot accept HTTP connections: %s", strerror(cause));
    clients->accept_failing = true;
    evconnlistener_disable(listener);
    evtimer_add(clients->resume, &pause);
}

static void on_answered(struct evhttp_request *request, void *client)
{
    (void)request;
    renew(client);
}

static struct client *client_of(struct http_clients *clients, struct evhttp_request *request)
{
    return find_client(clients, evhttp_request_get_connection(request));
}

bool http_clients_note_request(struct http_clients *clients, struct evhttp_request *request)
{
    struct client *client = client_of(clients, request);

    if (client == NULL)
        return false;
    renew(client);
    evhttp_request_set_on_complete_cb(request, on_answered, client);
    return true;
}

void http_clients_hang_up(struct http_clients *clients, struct evhttp_request *request)
{
    http_clients_park(clients, request);
    event_active(client_of(clients, request)->deadline, EV_TIMEOUT, 0);
}

void http_clients_park(struct http_clients *clients, struct evhttp_request *request)
{
    client_of(clients, request)->parked = request;
}

struct turn {
    struct client *client;
    char *address;
    size_t crowd; /* parked requests from that address */
};

static int compare_turns(const void *left, const void *right)
{
    const struct turn *a = left;
    const struct turn *b = right;

    if (a->crowd != b->crowd)
        return a->crowd < b->crowd ? -1 : 1;
    return (a->client->active_at_ns > b->client->active_at_ns) -
           (a->client->active_at_ns < b->client->active_at_ns);
}

size_t http_clients_unpark(struct http_clients *clients,
                           struct evhttp_request *requests[HTTP_MAX_CLIENTS])
{
    struct turn turns[HTTP_MAX_CLIENTS];
    size_t count = 0;

    for (struct client *client = clients->slots; client < clients->slots + HTTP_MAX_CLIENTS;
         client++) {
        if (client->parked == NULL)
            continue;
        turns[count] = (struct turn){.client = client};
        evhttp_connection_get_peer(client->connection, &turns[count++].address, &(uint16_t){0});
    }
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < count; j++)
            turns[i].crowd += strcmp(turns[i].address, turns[j].address) == 0;
    qsort(turns, count, sizeof(*turns), compare_turns);
    for (size_t i = 0; i < count; i++) {
        requests[i] = turns[i].client->parked;
        turns[i].client->parked = NULL;
    }
    return count;
}

struct http_clients *http_clients_new(struct evhttp *http, struct evconnlistener *listener,
                                      http_stream_maker *make_stream, void *context)
{
    struct http_clients *clients = xcalloc(1, sizeof(*clients));

    clients->resume = evtimer_new(evconnlistener_get_base(listener), on_resume, clients);
    if (clients->resume == NULL) {
        free(clients);
        return NULL;
    }
    clients->listener = listener;
    clients->make_stream = make_stream;
    clients->context = context;
    clients->next = instances;
    instances = clients;
    evhttp_set_max_headers_size(http, HTTP_MAX_HEADER_BYTES);
    evhttp_set_max_body_size(http, HTTP_MAX_BODY_BYTES);
    evhttp_set_bevcb(http, on_accept, clients);
    evconnlistener_set_error_cb(listener, on_accept_error);
    return clients;
}

void http_clients_free(struct http_clients *clients)
{
    struct http_clients **link = &instances;

    if (clients == NULL)
        return;
    while (*link != clients)
        link = &(*link)->next;
    *link = clients->next;
    for (size_t i = 0; i < HTTP_MAX_CLIENTS; i++)
        if (clients->slots[i].connection != NULL)
            evict(&clients->slots[i]);
    if (clients->newcomer != NULL)
        bufferevent_decref(clients->newcomer);
    event_free(clients->resume);
    free(clients);
}
