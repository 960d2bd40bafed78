#include "http/server.h"

#include "http/body.h"
#include "http/clients.h"
#include "http/listen.h"

#include <event2/buffer.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct route {
    char *path;
    http_handler *handler;
    void *context;
};

struct http_server {
    struct evhttp *http;
    struct http_clients *clients;
    struct buffer address;
    struct route *routes;
    size_t route_count;
};

static void answer(const struct http_server *server, const char *path,
                   struct http_response *response)
{
    struct buffer text = {0};

    for (size_t i = 0; path != NULL && i < server->route_count; i++) {
        if (strcmp(server->routes[i].path, path) == 0) {
            server->routes[i].handler(server->routes[i].context, response);
            return;
        }
    }
    buffer_add(&text, "404 page not found\n");
    response->status = HTTP_NOTFOUND;
    response->body = http_body_new(&text);
}

static void send_response(struct evhttp_request *request, const struct http_response *response)
{
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    struct evbuffer *out = evhttp_request_get_output_buffer(request);
    const char *encodings =
        evhttp_find_header(evhttp_request_get_input_headers(request), "Accept-Encoding");
    char length[24];

    if (response->body != NULL &&
        http_body_attach(response->body, http_accepts_gzip(encodings), out))
        evhttp_add_header(headers, "Content-Encoding", "gzip");
    snprintf(length, sizeof(length), "%zu", evbuffer_get_length(out));
    evhttp_add_header(headers, "Content-Length", length);
    evhttp_add_header(headers, "Content-Type", response->content_type);
    evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
    evhttp_add_header(headers, "Vary", "Accept-Encoding");
    if (response->header_name != NULL)
        evhttp_add_header(headers, response->header_name, response->header_value);
    if (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD)
        evbuffer_drain(out, evbuffer_get_length(out));
    evhttp_send_reply(request, response->status, NULL, NULL);
}

static void on_request(struct evhttp_request *request, void *context)
{
    struct http_server *server = context;
    struct http_response response = {.status = HTTP_OK,
                                     .content_type = "text/plain; charset=utf-8"};

    http_clients_note_request(server->clients, request);
    answer(server, evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request)), &response);
    send_response(request, &response);
    http_body_release(response.body);
}

/* Takes the socket, even on failure. */
static bool serve_socket(struct http_server *server, struct event_base *loop, int fd)
{
    struct evconnlistener *listener =
        evconnlistener_new(loop, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, fd);

    if (listener == NULL) {
        close(fd);
        return false;
    }
    server->http = evhttp_new(loop);
    if (server->http == NULL || evhttp_bind_listener(server->http, listener) == NULL) {
        evconnlistener_free(listener);
        return false;
    }
    evhttp_set_allowed_methods(server->http, UINT16_MAX);
    evhttp_set_gencb(server->http, on_request, server);
    server->clients = http_clients_new(server->http, listener);
    return server->clients != NULL;
}

struct http_server *http_server_new(struct event_base *loop, const char *address,
                                    struct buffer *error)
{
    struct http_server *server = xcalloc(1, sizeof(*server));
    int fd = http_listen(address, &server->address, error);

    if (fd >= 0 && serve_socket(server, loop, fd)) {
        signal(SIGPIPE, SIG_IGN); /* libevent writes with writev, to clients that may have gone */
        return server;
    }
    if (fd >= 0)
        buffer_printf(error, "cannot serve on %s: out of memory", address);
    http_server_free(server);
    return NULL;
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
    http_clients_free(server->clients);
    if (server->http != NULL)
        evhttp_free(server->http);
    for (size_t i = 0; i < server->route_count; i++)
        free(server->routes[i].path);
    free(server->routes);
    buffer_free(&server->address);
    free(server);
}
