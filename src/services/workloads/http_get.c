#include "services/workloads/http_get.h"

#include "base/clock.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/dns.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/http_struct.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_BODY_MIB = 16,
    MAX_HEADER_KIB = 64,
};

static void on_failure(enum evhttp_request_error failure, void *context)
{
    struct http_get *get = context;

    get->too_large = failure == EVREQ_HTTP_DATA_TOO_LONG;
    get->malformed = failure == EVREQ_HTTP_INVALID_HEADER;
}

/* libevent's own limits do not cover the line that gives a chunk's size. */
static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *context)
{
    struct http_get *get = context;

    (void)input;
    if (change->n_added == 0 || get->ended || change->orig_size <= MAX_HEADER_KIB << 10)
        return;
    if (get->message->chunked && get->message->ntoread < 0) {
        get->malformed = true;
        event_base_loopbreak(get->loop);
    }
}

static void on_response(struct evhttp_request *response, void *context)
{
    struct http_get *get = context;
    char bytes[16384];
    int length;

    get->ended = true;
    event_base_loopbreak(get->loop);
    if (response == NULL)
        return;
    get->status = evhttp_request_get_response_code(response);
    struct evbuffer *body = evhttp_request_get_input_buffer(response);
    while ((length = evbuffer_remove(body, bytes, sizeof(bytes))) > 0)
        buffer_append(get->body, bytes, (size_t)length);
}

static void on_deadline(int fd, short what, void *loop)
{
    (void)fd;
    (void)what;
    event_base_loopbreak(loop);
}

static bool open_connection(struct http_get *get, struct bufferevent *stream)
{
    get->connection = evhttp_connection_base_bufferevent_new(get->loop, get->resolver, stream,
                                                             get->host, get->port);
    if (get->connection == NULL)
        return false;
    evhttp_connection_set_max_headers_size(get->connection, MAX_HEADER_KIB << 10);
    evhttp_connection_set_max_body_size(get->connection, MAX_BODY_MIB * MIB);
    return evbuffer_add_cb(bufferevent_get_input(stream), on_input, get) != NULL;
}

static bool send_request(struct http_get *get)
{
    struct evhttp_request *message = evhttp_request_new(on_response, get);
    bool bracketed = strchr(get->host, ':') != NULL;
    struct buffer text = {0};

    if (message == NULL)
        return false;
    struct evkeyvalq *headers = evhttp_request_get_output_headers(message);
    get->message = message;
    evhttp_request_set_error_cb(message, on_failure);
    buffer_printf(&text, bracketed ? "[%s]:%d" : "%s:%d", get->host, get->port);
    evhttp_add_header(headers, "Host", text.data);
    if (get->token != NULL) {
        buffer_clear(&text);
        buffer_printf(&text, "Bearer %s", get->token);
        evhttp_add_header(headers, "Authorization", text.data);
    }
    buffer_free(&text);
    evhttp_add_header(headers, "Accept", get->accept);
    evhttp_add_header(headers, "User-Agent", "warpgauge/" WARPGAUGE_VERSION);
    return evhttp_make_request(get->connection, message, EVHTTP_REQ_GET, get->path) == 0;
}

bool http_get_start(struct http_get *get, struct bufferevent *stream, struct buffer *error)
{
    /* Given no stream, libevent would make a plain one and send the token in the clear. */
    if (stream != NULL && open_connection(get, stream) && send_request(get))
        return true;
    buffer_add(error, "cannot make the request");
    return false;
}

void http_get_await(struct http_get *get)
{
    int stop_fd = get->stop_fd;
    struct timeval left = clock_timeval(get->deadline_ns - clock_now_ns());
    struct event *limit =
        event_new(get->loop, stop_fd, stop_fd < 0 ? 0 : EV_READ, on_deadline, get->loop);

    if (limit == NULL)
        return;
    if (!get->ended && event_add(limit, &left) == 0)
        event_base_dispatch(get->loop);
    event_free(limit); /* or it would cut http_get_finish short */
}

void http_get_explain(const struct http_get *get, struct buffer *error)
{
    if (get->too_large)
        buffer_printf(error, "the reply is larger than %d MiB", MAX_BODY_MIB);
    else if (get->malformed)
        buffer_printf(error,
                      "the reply's headers or chunk sizes are malformed, or longer than %d KiB",
                      MAX_HEADER_KIB);
    else
        buffer_add(error, get->ended ? "the connection failed" : "no reply in time");
}

void http_get_finish(struct http_get *get)
{
    get->ended = true; /* keeps on_input off the freed request in the loop's last run */
    if (get->connection != NULL)
        evhttp_connection_free(get->connection);
    if (get->resolver != NULL)
        evdns_base_free(get->resolver, 1);
    /* A failed lookup, or a callback that TLS has deferred, holds the stream until it has run. */
    event_base_loop(get->loop, EVLOOP_NONBLOCK);
    event_base_free(get->loop);
}

/*
 * libevent 2.1 connects only by host name. With a resolver that has no servers, its look-up sends
 * nothing and waits. Giving the stream a socket cancels the look-up, and the request goes there.
 */
void http_get_over(struct http_get *get, int fd, struct buffer *error)
{
    struct bufferevent *stream = NULL;

    get->loop = event_base_new();
    if (get->loop == NULL) {
        buffer_add(error, "cannot make an event loop");
        close(fd);
        return;
    }
    get->host = "runtime.invalid";
    get->port = 80;
    get->resolver = evdns_base_new(get->loop, 0);
    if (get->resolver != NULL)
        stream = bufferevent_socket_new(get->loop, -1, 0);
    if (http_get_start(get, stream, error)) {
        bufferevent_setfd(stream, fd); /* the connection closes it */
        bufferevent_trigger_event(stream, BEV_EVENT_CONNECTED, 0);
        http_get_await(get);
        if (get->status == 0)
            http_get_explain(get, error);
    } else {
        close(fd);
    }
    http_get_finish(get);
}
