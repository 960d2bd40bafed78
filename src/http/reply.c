#include "http/reply.h"

#include "http/body.h"
#include "http/secure/tls.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/http_struct.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <time.h>

enum {
    MAX_OWN_HEADERS = 7
};

struct http_reply {
    struct header {
        const char *name, *value;
    } headers[MAX_OWN_HEADERS + WEB_MAX_ITEMS];
    size_t header_count;
    struct http_body *body;
    struct iovec content; /* within the body */
    char length[24];
};

static void add_header(struct http_reply *reply, const char *name, const char *value)
{
    reply->headers[reply->header_count++] = (struct header){name, value};
}

static const char *request_header(struct evhttp_request *request, const char *name)
{
    return evhttp_find_header(evhttp_request_get_input_headers(request), name);
}

static struct bufferevent *stream_of(struct evhttp_request *request)
{
    return evhttp_connection_get_bufferevent(evhttp_request_get_connection(request));
}

static const char *date_now(void)
{
    static char text[40];
    static time_t written_at;
    time_t now = time(NULL);

    if (now != written_at)
        evutil_date_rfc1123(text, sizeof(text), gmtime_r(&now, &(struct tm){0}));
    written_at = now;
    return text;
}

/* evhttp drops what it has yet to send when the input ends, though the client may still be reading.
 * It turns reading on again for the next request. */
static void pause_input(struct bufferevent *stream)
{
    bufferevent_disable(stream, EV_READ);
}

static void send_through_evhttp(struct evhttp_request *request, int status,
                                const struct http_reply *reply)
{
    struct bufferevent *stream = stream_of(request);

    for (size_t i = 0; i < reply->header_count; i++)
        evhttp_add_header(evhttp_request_get_output_headers(request), reply->headers[i].name,
                          reply->headers[i].value);
    if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
        http_body_attach(reply->body, reply->content, evhttp_request_get_output_buffer(request));
    evhttp_send_reply(request, status,
                      status == HTTP_STATUS_TOO_MANY_REQUESTS ? "Too Many Requests" : NULL, NULL);
    pause_input(stream);
}

bool http_reply_is_ordinary(struct evhttp_request *request)
{
    struct bufferevent *stream = stream_of(request);

    return evhttp_request_get_command(request) == EVHTTP_REQ_GET && request->major == 1 &&
           request->minor == 1 && !request->chunked &&
           request_header(request, "Connection") == NULL && tls_owns(NULL, stream) &&
           evbuffer_get_length(bufferevent_get_output(stream)) == 0;
}

bool http_reply_may_gzip(struct evhttp_request *request)
{
    return http_accepts_gzip(request_header(request, "Accept-Encoding"));
}

/* Returns how many bytes of the head and the content the socket took. */
static size_t write_some(int fd, const struct buffer *head, const struct http_reply *reply)
{
    int file = http_body_file(reply->body, head, reply->content);
    struct iovec parts[] = {{head->data, head->length}, reply->content};
    ssize_t sent = file >= 0
                       ? sendfile(fd, file, &(off_t){0}, head->length + reply->content.iov_len)
                       : sendmsg(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, 0);

    return (size_t)max_i64(sent, 0);
}

/* evhttp would first wait for the socket to become writable, which it nearly always is. */
static struct evbuffer *send_at_once(int fd, const struct http_reply *reply)
{
    static struct buffer head;

    buffer_clear(&head);
    buffer_add(&head, "HTTP/1.1 200 OK\r\n");
    for (size_t i = 0; i < reply->header_count; i++) {
        buffer_add(&head, reply->headers[i].name);
        buffer_add(&head, ": ");
        buffer_add(&head, reply->headers[i].value);
        buffer_add(&head, "\r\n");
    }
    buffer_add(&head, "\r\n");

    size_t sent = write_some(fd, &head, reply);
    if (sent == head.length + reply->content.iov_len)
        return NULL;
    struct evbuffer *rest = evbuffer_new();
    if (rest == NULL || evbuffer_add(rest, head.data, head.length) != 0)
        abort(); /* out of memory */
    http_body_attach(reply->body, reply->content, rest);
    evbuffer_drain(rest, sent);
    return rest;
}

/* If the socket had an error, evhttp meets it again. */
void http_reply_rest(struct evhttp_request *request, struct evbuffer *rest)
{
    if (rest != NULL) {
        evhttp_send_reply_chunk(request, rest);
        evbuffer_free(rest);
        pause_input(stream_of(request));
    }
    evhttp_send_reply_end(request);
}

/* A reply is too large to zero for each request. */
static void prepare(struct http_reply *reply, const struct http_response *response, bool gzipped,
                    const struct web_list *configured)
{
    reply->header_count = 0;
    reply->body = response->body;
    reply->content = http_body_content(response->body, &gzipped);
    snprintf(reply->length, sizeof(reply->length), "%zu", reply->content.iov_len);
    add_header(reply, "Date", date_now());
    add_header(reply, "Content-Length", reply->length);
    add_header(reply, "Content-Type", response->content_type);
    add_header(reply, "Vary", "Accept-Encoding");
    add_header(reply, "X-Content-Type-Options", "nosniff");
    if (gzipped)
        add_header(reply, "Content-Encoding", "gzip");
    for (size_t i = 0; configured != NULL && i < configured->count; i++)
        if (strcmp(configured->items[i].name, "X-Content-Type-Options") != 0)
            add_header(reply, configured->items[i].name, configured->items[i].value);
    if (response->header_name != NULL)
        add_header(reply, response->header_name, response->header_value);
}

struct evbuffer *http_reply_directly(int fd, const struct http_response *response, bool may_gzip)
{
    struct http_reply reply;

    prepare(&reply, response, may_gzip, NULL);
    return send_at_once(fd, &reply);
}

void http_reply(struct evhttp_request *request, const struct http_response *response,
                const struct web_list *configured)
{
    struct http_reply reply;

    prepare(&reply, response, http_reply_may_gzip(request), configured);
    if (response->status == HTTP_OK && http_reply_is_ordinary(request))
        http_reply_rest(request, send_at_once(bufferevent_getfd(stream_of(request)), &reply));
    else
        send_through_evhttp(request, response->status, &reply);
}
