#include "http/server.h"

#include "base/clock.h"
#include "http/clients.h"
#include "http/listen.h"
#include "http/repeat.h"
#include "http/reply.h"
#include "http/secure/gate.h"

#include <event2/bufferevent.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_LISTENERS = 16,
    MAX_UNSENT_BYTES = 65536,
    PASSWORD_TICKET = 0, /* which no route can give */
};

struct route {
    char *path;
    http_handler *handler;
    void *context;
};

struct http_listener {
    struct http_server *server;
    struct evhttp *http;
    struct http_clients *clients;
    int fd;
};

struct http_server {
    struct event_base *loop;
    struct http_listener listeners[MAX_LISTENERS];
    size_t listener_count, checks;
    struct gate *gate; /* NULL with no web configuration */
    bool exposed;
    struct buffer address;
    struct route *routes;
    size_t route_count;
};

static const struct route *find_route(const struct http_server *server, const char *path)
{
    for (size_t i = 0; path != NULL && i < server->route_count; i++) {
        if (strcmp(server->routes[i].path, path) == 0)
            return &server->routes[i];
    }
    return NULL;
}

static void answer(const struct http_listener *listener, struct evhttp_request *request,
                   struct http_response *response)
{
    const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(request);
    const struct route *route = find_route(listener->server, evhttp_uri_get_path(uri));

    if (route == NULL) {
        response->status = HTTP_NOTFOUND;
        response->body = http_body_of("404 page not found\n");
        return;
    }
    const char *query = evhttp_uri_get_query(uri);
    response->query = query;
    route->handler(route->context, response);
    /* A gate must see every request. */
    if (listener->server->gate == NULL && query == NULL && response->status == HTTP_OK &&
        response->ticket == 0)
        http_repeat_learn(http_clients_repeat(listener->clients, request), request, route->handler,
                          route->context);
}

static void send_response(const struct http_server *server, struct evhttp_request *request,
                          const struct http_response *response)
{
    http_reply(request, response, server->gate != NULL ? gate_headers(server->gate) : NULL);
}

static void respond(struct http_listener *listener, struct evhttp_request *request,
                    enum gate_verdict verdict)
{
    struct http_server *server = listener->server;
    struct http_response response = {.status = HTTP_OK, .content_type = HTTP_PLAIN_TEXT};

    if (verdict == GATE_OPEN) {
        answer(listener, request, &response);
    } else if (verdict == GATE_TOO_MANY) {
        response.status = HTTP_STATUS_TOO_MANY_REQUESTS;
        response.body = http_body_of("Too Many Requests\n");
    } else {
        response.status = HTTP_STATUS_UNAUTHORIZED;
        response.body = http_body_of("Unauthorized\n");
        response.header_name = "WWW-Authenticate";
        response.header_value = "Basic";
    }
    if (response.ticket != 0)
        http_clients_park(listener->clients, request, response.ticket);
    else
        send_response(server, request, &response);
    http_body_release(response.body);
}

static void consider(struct http_listener *listener, struct evhttp_request *request)
{
    struct gate *gate = listener->server->gate;
    enum gate_verdict verdict = gate != NULL ? gate_judge(gate, request) : GATE_OPEN;

    if (verdict == GATE_HANG_UP)
        http_clients_hang_up(listener->clients, request);
    else if (verdict == GATE_UNDECIDED)
        http_clients_park(listener->clients, request, PASSWORD_TICKET);
    else
        respond(listener, request, verdict);
}

static void on_request(struct evhttp_request *request, void *context)
{
    struct http_listener *listener = context;

    if (!http_clients_note_request(listener->clients, request))
        evhttp_send_error(request, HTTP_SERVUNAVAIL, NULL);
    else if (!http_repeat_finish(http_clients_repeat(listener->clients, request), request))
        consider(listener, request);
}

/* The first request that is still undecided gets the next check, so listeners take turns. */
static void on_password_checked(void *context)
{
    struct http_server *server = context;
    struct evhttp_request *requests[HTTP_MAX_CLIENTS];

    server->checks++;
    for (size_t i = 0; i < server->listener_count; i++) {
        struct http_listener *listener =
            &server->listeners[(server->checks + i) % server->listener_count];
        size_t count = http_clients_unpark(listener->clients, PASSWORD_TICKET, requests);
        for (size_t j = 0; j < count; j++)
            consider(listener, requests[j]);
    }
}

void http_server_complete(struct http_server *server, uint64_t ticket,
                          const struct http_response *response)
{
    struct evhttp_request *requests[HTTP_MAX_CLIENTS];

    for (size_t i = 0; i < server->listener_count; i++) {
        size_t count = http_clients_unpark(server->listeners[i].clients, ticket, requests);
        for (size_t j = 0; j < count; j++)
            send_response(server, requests[j], response);
    }
}

static struct bufferevent *make_stream(struct event_base *loop, void *context)
{
    struct http_server *server = context;

    return server->gate != NULL ? gate_stream_new(server->gate, loop)
                                : bufferevent_socket_new(loop, -1, 0);
}

/* Takes the socket, even on failure. */
static bool serve_socket(struct http_listener *listener, int fd)
{
    struct event_base *loop = listener->server->loop;
    struct evconnlistener *acceptor =
        evconnlistener_new(loop, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, fd);

    if (acceptor == NULL) {
        close(fd);
        return false;
    }
    /* TLS sends the head and the body apart, and the body would wait for an acknowledgement. */
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    /* The kernel would hold megabytes for each client that does not read, and charge them to us. */
    setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){MAX_UNSENT_BYTES}, sizeof(int));
    /* It would also hold them for minutes after we have closed the connection. */
    setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){HTTP_LIMIT_SECONDS * 1000}, sizeof(int));
    listener->fd = fd;
    listener->http = evhttp_new(loop);
    if (listener->http == NULL || evhttp_bind_listener(listener->http, acceptor) == NULL) {
        evconnlistener_free(acceptor);
        return false;
    }
    evhttp_set_allowed_methods(listener->http, UINT16_MAX);
    evhttp_set_gencb(listener->http, on_request, listener);
    listener->clients = http_clients_new(listener->http, acceptor, make_stream, listener->server);
    return listener->clients != NULL;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Listens on the address, or with none on the socket that was passed. */
static bool add_listener(struct http_server *server, const char *address, int passed,
                         struct buffer *error)
{
    struct http_listener *listener = &server->listeners[server->listener_count++];

    buffer_add(&server->address, server->listener_count > 1 ? " " : "");
    size_t start = server->address.length;
    int fd = address != NULL ? http_listen(address, &server->address, error)
                             : http_listen_passed(passed, &server->address, error);
    if (fd < 0)
        return false;
    const char *bound = server->address.data + start;
    server->exposed |= !starts_with(bound, "127.") && !starts_with(bound, "[::1]:") &&
                       !starts_with(bound, "unix:");
    signal(SIGPIPE, SIG_IGN); /* libevent writes with writev, to clients that may have gone */
    listener->server = server;
    if (serve_socket(listener, fd))
        return true;
    buffer_printf(error, "cannot serve on %s: out of memory", bound);
    return false;
}

struct http_server *http_server_new(struct event_base *loop, const char *address,
                                    struct buffer *error)
{
    struct http_server *server = xcalloc(1, sizeof(*server));

    server->loop = loop;
    if (add_listener(server, address, -1, error))
        return server;
    http_server_free(server);
    return NULL;
}

struct http_server *http_server_inherit(struct event_base *loop, int count, struct buffer *error)
{
    if (count < 1 || count > MAX_LISTENERS) {
        buffer_printf(error, "systemd passed %d sockets, and there must be 1 to %d", count,
                      MAX_LISTENERS);
        return NULL;
    }
    struct http_server *server = xcalloc(1, sizeof(*server));
    server->loop = loop;
    for (int i = 1; i <= count; i++) {
        if (!add_listener(server, NULL, STDERR_FILENO + i, error)) {
            http_server_free(server);
            return NULL;
        }
    }
    return server;
}

bool http_server_secure(struct http_server *server, const char *path, struct buffer *error)
{
    server->gate = gate_new(server->loop, path, on_password_checked, server, error);
    return server->gate != NULL;
}

void http_server_allow(struct http_server *server, int64_t request_ns, int64_t response_ns)
{
    int response_ms = (int)(response_ns / MS);

    for (size_t i = 0; i < server->listener_count; i++) {
        http_clients_allow(server->listeners[i].clients, request_ns, response_ns);
        setsockopt(server->listeners[i].fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &response_ms,
                   sizeof(int));
    }
}

bool http_server_is_local(const struct http_server *server)
{
    return !server->exposed;
}

void http_server_route(struct http_server *server, const char *path, http_handler *handler,
                       void *context)
{
    server->routes = xrealloc(server->routes, server->route_count + 1, sizeof(*server->routes));
    server->routes[server->route_count++] = (struct route){xstrdup(path), handler, context};
}

const char *http_server_address(const struct http_server *server)
{
    return server->address.data;
}

void http_server_free(struct http_server *server)
{
    if (server == NULL)
        return;
    for (size_t i = 0; i < server->listener_count; i++) {
        http_clients_free(server->listeners[i].clients);
        if (server->listeners[i].http != NULL)
            evhttp_free(server->listeners[i].http);
    }
    gate_free(server->gate);
    for (size_t i = 0; i < server->route_count; i++)
        free(server->routes[i].path);
    free(server->routes);
    buffer_free(&server->address);
    free(server);
}
