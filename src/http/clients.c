#include "http/clients.h"

#include "base/clock.h"
#include "http/acceptor.h"
#include "http/linger.h"
#include "http/repeat.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <linux/sockios.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

enum {
    MAX_UNREAD_BYTES = 2 * (HTTP_MAX_HEADER_BYTES + HTTP_MAX_BODY_BYTES)
};

struct http_client {
    struct evhttp_connection *connection; /* NULL in a free slot */
    struct http_clients *all;
    char *address; /* the connection's own string */
    int crowd;     /* clients from that address, with this one */
    size_t lines;  /* received and not yet answered */
    struct event *deadline, *keep_registered;
    int64_t active_at_ns;
    struct evhttp_request *parked;
    uint64_t ticket; /* what that waits for */
    struct http_repeat repeat;
};

struct http_clients {
    struct http_acceptor *acceptor;
    int64_t request_ns, response_ns;
    struct http_client slots[HTTP_MAX_CLIENTS];
    struct http_linger linger;
};

static void renew(struct http_client *client, int64_t allowed_ns)
{
    struct timeval delay = clock_timeval(allowed_ns);

    client->active_at_ns = clock_now_ns();
    evtimer_add(client->deadline, &delay);
}

/* Stops counting once past the limit. */
static size_t count_lines(struct evbuffer *input, size_t from)
{
    struct evbuffer_ptr at;
    size_t count = 0;

    while (count <= HTTP_MAX_LINES && from < evbuffer_get_length(input)) {
        evbuffer_ptr_set(input, &at, from, EVBUFFER_PTR_SET);
        at = evbuffer_search_eol(input, &at, NULL, EVBUFFER_EOL_LF);
        if (at.pos < 0)
            break;
        from = (size_t)at.pos + 1;
        count++;
    }
    return count;
}

static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *context)
{
    struct http_client *client = context;

    if (change->n_added == 0)
        return;
    if (http_repeat_answer(&client->repeat, input, event_get_fd(client->keep_registered))) {
        renew(client, client->all->request_ns);
        return;
    }
    /* evhttp takes the socket out of epoll and puts it back for each request, unless another
     * event is waiting on it too. */
    event_add(client->keep_registered, NULL);
    size_t length = evbuffer_get_length(input);
    /* evhttp sets no bound on input that it has read and not yet parsed. */
    if (length > MAX_UNREAD_BYTES)
        event_active(client->deadline, EV_TIMEOUT, 0);
    /* It also spends 100 bytes on a header of one. This makes it refuse the next line. */
    client->lines += count_lines(input, length - change->n_added);
    if (client->lines > HTTP_MAX_LINES)
        evhttp_connection_set_max_headers_size(client->connection, 0);
}

/* For a client that has just come (1) or is about to go (-1). */
static void change_crowd(struct http_client *client, int change)
{
    int crowd = 0;

    for (size_t i = 0; i < HTTP_MAX_CLIENTS; i++) {
        struct http_client *other = &client->all->slots[i];
        if (other->connection != NULL && strcmp(other->address, client->address) == 0) {
            other->crowd += change;
            crowd++;
        }
    }
    client->crowd = crowd;
}

static struct evbuffer *input_of(struct evhttp_connection *connection)
{
    return bufferevent_get_input(evhttp_connection_get_bufferevent(connection));
}

static void forget(struct http_client *client)
{
    struct evhttp_connection *connection = client->connection;

    evhttp_connection_set_closecb(connection, NULL, NULL);
    evbuffer_remove_cb(input_of(connection), on_input, client);
    /* evhttp leaves an unanswered request to us if the connection failed, and else frees it. */
    if (client->parked != NULL && evhttp_request_get_connection(client->parked) == NULL)
        evhttp_request_free(client->parked);
    change_crowd(client, -1);
    event_free(client->keep_registered);
    event_free(client->deadline);
    http_repeat_free(&client->repeat);
    *client = (struct http_client){0};
}

static void on_closed(struct evhttp_connection *connection, void *context)
{
    struct http_client *client = context;
    struct http_clients *clients = client->all;
    struct bufferevent *stream = evhttp_connection_get_bufferevent(connection);

    forget(client);
    /* evhttp closes the socket before it leaves epoll, where a copy of it would keep it. */
    bufferevent_disable(stream, EV_READ | EV_WRITE);
    http_linger_add(&clients->linger, evhttp_connection_get_base(connection),
                    bufferevent_getfd(stream), clients->response_ns);
}

static void evict(struct http_client *client)
{
    struct evhttp_connection *connection = client->connection;
    int fd = bufferevent_getfd(evhttp_connection_get_bufferevent(connection));
    int unsent = 0;

    /* After an ordinary close, the kernel would go on offering what the client has not read. */
    if (ioctl(fd, SIOCOUTQNSD, &unsent) == 0 && unsent > 0)
        setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    forget(client);
    evhttp_connection_free(connection);
}

static void on_deadline(evutil_socket_t fd, short events, void *client)
{
    (void)fd;
    (void)events;
    evict(client);
}

/* With a NULL connection, finds a free slot. */
static struct http_client *find_client(struct http_clients *clients,
                                       const struct evhttp_connection *connection)
{
    for (size_t i = 0; i < HTTP_MAX_CLIENTS; i++)
        if (clients->slots[i].connection == connection)
            return &clients->slots[i];
    return NULL;
}

static bool goes_before(const struct http_client *a, const struct http_client *b)
{
    return a->crowd != b->crowd ? a->crowd > b->crowd : a->active_at_ns < b->active_at_ns;
}

/* A flood from one address evicts only its own, and so not a scraper in mid-handshake. */
static bool make_room(struct http_clients *clients)
{
    struct http_client *first = NULL;

    for (size_t i = 0; i < HTTP_MAX_CLIENTS; i++) {
        struct http_client *client = &clients->slots[i];
        if (client->connection != NULL && (first == NULL || goes_before(client, first)))
            first = client;
    }
    if (first != NULL)
        evict(first);
    return first != NULL;
}

static bool free_a_descriptor(void *context)
{
    struct http_clients *clients = context;

    return http_linger_end_oldest(&clients->linger) || make_room(clients);
}

static void do_nothing(evutil_socket_t fd, short events, void *context)
{
    (void)fd;
    (void)events;
    (void)context;
}

static void admit(void *context, struct evhttp_connection *connection)
{
    struct http_clients *clients = context;
    struct event_base *loop = evhttp_connection_get_base(connection);
    struct bufferevent *stream = evhttp_connection_get_bufferevent(connection);
    struct http_client *client = NULL;

    while ((client = find_client(clients, NULL)) == NULL)
        make_room(clients);
    client->deadline = evtimer_new(loop, on_deadline, client);
    client->keep_registered = event_new(loop, bufferevent_getfd(stream), EV_READ, do_nothing, NULL);
    if (client->deadline == NULL || client->keep_registered == NULL)
        abort(); /* out of memory */
    client->connection = connection;
    client->all = clients;
    client->repeat.is_between = true;
    evhttp_connection_get_peer(connection, &client->address, &(uint16_t){0});
    change_crowd(client, 1);
    bufferevent_set_max_single_write(stream, MIB);
    evhttp_connection_set_closecb(connection, on_closed, client);
    evbuffer_add_cb(input_of(connection), on_input, client);
    renew(client, clients->request_ns);
}

static void on_answered(struct evhttp_request *request, void *context)
{
    struct http_client *client = context;

    (void)request;
    client->repeat.is_between = evbuffer_get_length(input_of(client->connection)) == 0;
    renew(client, client->all->request_ns);
}

static struct http_client *client_of(struct http_clients *clients, struct evhttp_request *request)
{
    return find_client(clients, evhttp_request_get_connection(request));
}

bool http_clients_note_request(struct http_clients *clients, struct evhttp_request *request)
{
    struct http_client *client = client_of(clients, request);

    if (client == NULL)
        return false;
    client->lines = count_lines(input_of(client->connection), 0);
    renew(client, clients->response_ns);
    evhttp_request_set_on_complete_cb(request, on_answered, client);
    return true;
}

struct http_repeat *http_clients_repeat(struct http_clients *clients,
                                        struct evhttp_request *request)
{
    return &client_of(clients, request)->repeat;
}

void http_clients_hang_up(struct http_clients *clients, struct evhttp_request *request)
{
    http_clients_park(clients, request, 0);
    event_active(client_of(clients, request)->deadline, EV_TIMEOUT, 0);
}

void http_clients_park(struct http_clients *clients, struct evhttp_request *request,
                       uint64_t ticket)
{
    struct http_client *client = client_of(clients, request);

    client->parked = request;
    client->ticket = ticket;
}

struct turn {
    struct http_client *client;
    size_t crowd; /* parked requests from its address */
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

size_t http_clients_unpark(struct http_clients *clients, uint64_t ticket,
                           struct evhttp_request *requests[HTTP_MAX_CLIENTS])
{
    struct turn turns[HTTP_MAX_CLIENTS];
    size_t count = 0;

    for (struct http_client *client = clients->slots; client < clients->slots + HTTP_MAX_CLIENTS;
         client++) {
        if (client->parked != NULL && client->ticket == ticket)
            turns[count++] = (struct turn){.client = client};
    }
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < count; j++)
            turns[i].crowd += strcmp(turns[i].client->address, turns[j].client->address) == 0;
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

    clients->acceptor =
        http_acceptor_new(http, listener, make_stream, context,
                          &(struct http_acceptor_host){admit, free_a_descriptor, clients});
    if (clients->acceptor == NULL) {
        free(clients);
        return NULL;
    }
    clients->request_ns = clients->response_ns = HTTP_LIMIT_SECONDS * SECOND;
    evhttp_set_max_headers_size(http, HTTP_MAX_HEADER_BYTES);
    evhttp_set_max_body_size(http, HTTP_MAX_BODY_BYTES);
    return clients;
}

void http_clients_allow(struct http_clients *clients, int64_t request_ns, int64_t response_ns)
{
    clients->request_ns = request_ns;
    clients->response_ns = response_ns;
}

void http_clients_free(struct http_clients *clients)
{
    if (clients == NULL)
        return;
    for (size_t i = 0; i < HTTP_MAX_CLIENTS; i++)
        if (clients->slots[i].connection != NULL)
            evict(&clients->slots[i]);
    while (http_linger_end_oldest(&clients->linger))
        continue;
    http_acceptor_free(clients->acceptor);
    free(clients);
}
