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
};

struct http_clients {
    struct http_clients *next;
    struct evconnlistener *listener;
    struct event *resume;         /* starts accepting again */
    struct bufferevent *newcomer; /* accepted, and not yet in a slot */
    bool accept_failing;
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
    if (connection != NULL)
        admit(clients, connection);
    evconnlistener_enable(clients->listener);
}

/* Accepts one client for each turn of the loop, so that a flood cannot evict a request unread. */
static struct bufferevent *on_accept(struct event_base *loop, void *context)
{
    struct http_clients *clients = context;

    clients->accept_failing = false;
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

void http_clients_note_request(struct http_clients *clients, struct evhttp_request *request)
{
    struct client *client = find_client(clients, evhttp_request_get_connection(request));

    if (client == NULL)
        return;
    renew(client);
    evhttp_request_set_on_complete_cb(request, on_answered, client);
}

struct http_clients *http_clients_new(struct evhttp *http, struct evconnlistener *listener)
{
    struct http_clients *clients = xcalloc(1, sizeof(*clients));

    clients->resume = evtimer_new(evconnlistener_get_base(listener), on_resume, clients);
    if (clients->resume == NULL) {
        free(clients);
        return NULL;
    }
    clients->listener = listener;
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
